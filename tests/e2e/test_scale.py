"""`assay scale`: sizes, the code that fails to shrink, and the extrapolation."""
import math

import pytest
from browser import chromium
from foreign import folded, save
from harness import notes
from planted import HOSTILE, MAIN, S, Job, exited, signalled
from planted_sizes import (begin, in_mpi, library, own, plant_ranks, plant_team, plant_walls,
                           spend, timed)
from planted_waits import ADVANCE, REFINE, World
from schema import checked
from web_page import WebPage

SOLVE = (MAIN, own("solve"))


def scale(work, *words):
    """The document, whose rows must add up to the loss."""
    document = checked(work.assay("scale", "--json", *words).stdout)
    rows = document["functions"] + document["rest"]
    assert not rows or (sum(row["loss_ns"] for row in rows) + document["omitted_loss_ns"]
                        == pytest.approx(document["loss_ns"], abs=1000))
    return document


def losses(document, key="functions"):
    return {row["function"]: round(row["loss_ns"] / S, 2) for row in document[key]
            if abs(row["loss_ns"]) > S / 200}


def sizes(document):
    return [(run["ranks"], run["threads"]) for run in document["runs"]]


def computing(seconds):
    return lambda _: {"cpu": {SOLVE: seconds}}


def test_a_serial_part_is_named_and_a_helper_is_no_worker(work):
    document = scale(work, *(plant_team(work, f"t{count}", count) for count in (4, 1, 2)))
    assert sizes(document) == [(1, 1), (1, 2), (1, 4)]
    assert [(run["wall_ns"] / S, run["speedup"], run["efficiency"])
            for run in document["runs"]] == [(10, 1, 1), (6, 1.66667, 0.833333), (4, 2.5, 0.625)]
    assert losses(document) == {"read_mesh": 1.5}
    worst = document["functions"][0]
    assert list(worst.items())[0] == ("function", "read_mesh")
    assert (worst["largest_ns"], worst["waited_ns"], worst["within_noise"]) == (
        2 * S, 1.5 * S, False)
    assert document["runs"][2]["parallel"] == pytest.approx(0.625, abs=0.01)
    text = " ".join(work.assay("scale", "-n", 1, "t1", "t2", "t4").stdout.split())
    assert "a loss of 1.50 s" in text and "+1.50 s 100.0% 2.00 s 2.00 s 1.50 s read_mesh" in text
    assert "1 more" in text and "Amdahl's law as 2.00 s + 8.00 s / workers" in text


def test_a_single_block_gets_the_wait_at_its_barrier(work):
    runs = [plant_team(work, f"t{count}", count, single=4) for count in (2, 4)]
    assert list(losses(scale(work, *runs)).items()) == [("kick", 2), ("read_mesh", 1)]


def test_a_shared_function_is_split_only_where_its_callers_differ(work):
    tool = (own("axpy"), own("kernel"))
    document = scale(work, *(plant_team(work, f"t{count}", count, tool=tool) for count in (1, 4)))
    assert losses(document) == {"read_mesh": 1.5}
    assert document["functions"][0]["inside"] == "kernel"
    alike = [plant_ranks(work, f"r{count}", count, 4, lambda _: {
        "cpu": {(MAIN, own(caller), *tool): 2 for caller in ("left", "right")}})
        for count in (1, 2)]
    assert losses(scale(work, *alike)) == {"kernel": 2}


def test_a_rebuilt_program_keeps_its_rows(work):
    def regions(count, line):
        body = own(f"step [omp region app.c:{line}]" if line else "step", line or 40)
        stack = (MAIN, own("step", line or 40), *([body] if line else []))
        module = {"path": "/opt/gone/app", "build_id": f"{line:04}" * 10}
        stack = tuple(((module["path"], module["build_id"]), frames) for _, frames in stack)
        return plant_ranks(work, f"r{line}", count, 6, lambda _: {"cpu": {stack: 6}})

    plain, old, new = regions(1, 0), regions(2, 42), regions(4, 47)
    for order in (old, new), (new, old):
        assert losses(scale(work, *order)) == {"step [omp region app.c:47]": 3}
    assert losses(scale(work, plain, new)) == {"step": 4.5}


@pytest.mark.parametrize("call, marker", [("pthread_join", "[lock]"), ("wait4", "[sleep]")])
def test_threads_that_sleep_work_and_the_one_that_joins_them_does_not(work, call, marker):
    for count in 1, 4:
        job, wall = Job(work.path / f"p{count}"), 1 + 8 / count
        file = begin(job, wall, count + 1)
        spend(file, wall, {(MAIN, own("setup")): 1},
              {(MAIN, library(call), marker): wall - 1})
        for thread in range(count):
            spend(file, wall, waits={(own("task"), library("nanosleep"), "[sleep]"): wall - 1},
                  thread=thread + 2)
        file.end(round(wall * S))
        job.write()
    document = scale(work, "p1", "p4")
    assert (sizes(document), losses(document)) == ([(1, 1), (1, 4)], {"setup": 0.75})


def test_only_threads_that_live_at_once_add_up(work):
    job = Job(work.path / "steps")
    file = begin(job, 100)
    spend(file, 100, {(MAIN, own("setup")): 94, SOLVE: 6})
    for id in range(2, 8):
        start = (94 + (id - 2) // 2 * 2) * S
        file.add(thread={"id": id, "image": 1, "tid": 99 + id, "start_ns": start,
                         "end_ns": start + 2 * S + 1000})
        spend(file, 100, {(own("task"), own("solve")): 2}, thread=id)
    file.end(100 * S)
    job.write()
    base = plant_ranks(work, "r1", 1, 112, lambda _: {"cpu": {(MAIN, own("setup")): 94, SOLVE: 18}})
    document = scale(work, base, "steps")
    assert (sizes(document), losses(document)) == ([(1, 1), (1, 3)], {"setup": 62.67})


def test_ranks_waits_go_to_the_serial_part_and_transfer_stays_with_the_call(work):
    base = plant_ranks(work, "r1", 1, 10, lambda _: {"cpu": {SOLVE: 8, (MAIN, own("read")): 2}})
    large = plant_ranks(work, "r4", 4, 7, lambda rank: {"cpu": {
        SOLVE: 2, in_mpi("MPI_Allreduce", "norm"): 3,
        in_mpi("MPI_Bcast") if rank else (MAIN, own("read")): 2}})
    document = scale(work, large, base)
    assert sizes(document) == [(1, 1), (4, 1)]
    assert list(losses(document).items()) == [("MPI_Allreduce", 3), ("read", 1.5)]
    assert document["functions"][0]["caller"] == "norm"


def test_ranks_with_different_jobs_are_not_blamed_for_transfer(work):
    base = plant_ranks(work, "r1", 1, 8, lambda _: {"cpu": {(MAIN, own(name)): 4 for name in "ab"}})
    large = plant_ranks(work, "r2", 2, 5, lambda rank: {"cpu": {
        (MAIN, own("ab"[rank])): 4, in_mpi("MPI_Recv" if rank else "MPI_Send"): 1}})
    assert losses(scale(work, base, large)) == {"MPI_Recv": 0.5, "MPI_Send": 0.5}


def test_ranks_that_take_turns_at_being_late(work):
    job = Job(work.path / "turns")
    world = World(job, 4)
    for step in range(100):
        world.step([step % 4])
        world.collective()
    world.finish()
    job.write()
    base = plant_ranks(work, "r1", 1, 1.4, lambda _: {
        "cpu": {(MAIN, ADVANCE): 0.8, (MAIN, REFINE): 0.6}})
    worst, *others = scale(work, base, "turns")["functions"]
    assert (worst["function"], worst["loss_ns"] / S) == ("refine", pytest.approx(0.45, rel=0.1))
    assert all(row["loss_ns"] < 0.05 * S for row in others)


def test_exact_times_of_calls_replace_their_samples(work):
    large = plant_ranks(work, "r2", 2, 7, lambda _: {
        "cpu": {SOLVE: 4, in_mpi("MPI_Wait"): 0.6},
        "timed": {timed("MPI_Wait"): 1, timed("MPI_Init"): 2}})
    document = scale(work, *plant_walls(work, [(1, 8)]), large)
    assert (losses(document), losses(document, "rest")) == ({"MPI_Wait": 1}, {"MPI_Init": 2})


def test_a_launcher_is_no_worker_and_its_start_is_no_function(work):
    job = Job(work.path / "inside")
    file = begin(job, 5)
    spend(file, 5, {(library("main"),): 1})
    for rank in range(2):
        file.program(rank + 2, 200 + rank, rank=rank, parent=1, start_ns=S, end_ns=5 * S,
                     ending=exited(0))
        spend(file, 5, {SOLVE: 4}, thread=rank + 2)
    file.end(5 * S)
    job.write()
    document = scale(work, *plant_walls(work, [(1, 8)]), "inside")
    assert sizes(document) == [(1, 1), (2, 1)]
    assert (losses(document), losses(document, "rest")) == ({}, {"[start and exit]": 1})


def test_weak_scaling(work):
    document = scale(work, "--weak", *plant_walls(work, [(1, 4), (2, 4.4), (4, 4.8)]))
    largest = document["runs"][-1]
    assert (largest["efficiency"], largest["speedup"]) == (0.833333, 3.33333)
    assert losses(document) == {"solve": 0.8}
    assert [size["wall_ns"] / S for size in document["extrapolation"]["sizes"]] == pytest.approx(
        [5.2, 5.6])


def test_a_loss_of_a_few_samples_is_noise(work):
    (row,) = scale(work, *plant_walls(work, [(1, 0.8), (2, 0.42)]))["functions"]
    assert row["within_noise"]


def test_repeats_have_a_spread_and_widen_the_interval(work):
    runs = plant_walls(work, [(1, 10), (2, 6), (4, 4), (4, 3.6), (4, 4.4)])
    exact, repeated = scale(work, *runs[:3]), scale(work, *runs)
    assert [run["wall_deviation_ns"] for run in repeated["runs"]] == [None, None, 0.4 * S]
    assert repeated["runs"][2]["wall_ns"] == 4 * S and losses(repeated) == {"solve": 1.5}
    near, far = exact["extrapolation"]["sizes"]
    assert [(size["workers"], size["wall_ns"] / S) for size in (near, far)] == [(8, 3), (16, 2.5)]
    assert 1.1 < near["high_ns"] / near["wall_ns"] < far["high_ns"] / far["wall_ns"] < 1.5
    assert repeated["extrapolation"]["sizes"][0]["low_ns"] < near["low_ns"] < near["wall_ns"]


@pytest.mark.parametrize("walls, reason", [
    ([(1, 10), (2, 6), (2, 6)], "three sizes"),
    ([(1, 10), (2, 6), (4, 7)], "4 workers are already slower than 2"),
    ([(1, 10), (2, 4), (4, 1.5)], "Amdahl's law misses"),
    ([(1, 10), (2, 9), (4, 4)], "Amdahl's law misses"),
    ([(1, 10), (2, 6), (4, 2.4), (4, 5.6)], "repeat them"),
    ([(1, 10), (2, 4.96), (4, 2.46)], None),
    ([(1, 10), (2, 10), (4, 10.1)], None),
])
def test_extrapolation_is_withheld_where_the_runs_do_not_bear_it(work, walls, reason):
    document = scale(work, *plant_walls(work, walls))
    assert (document["extrapolation"] is None) == bool(reason)
    assert not reason or reason in document["not_extrapolated"]


def test_a_lack_of_cores_is_no_functions_fault(work):
    starved = plant_ranks(work, "r4", 4, 4, lambda _: {
        "cpu": {SOLVE: 2}, "waits": {(*SOLVE, "[no core]"): 2}})
    document = scale(work, *plant_walls(work, [(1, 8), (2, 4)]), starved)
    assert (losses(document), losses(document, "rest")) == ({}, {"[no core]": 2})
    assert "no-core" in notes(document) and "lacked cores" in document["not_extrapolated"]


@pytest.mark.parametrize("flaw, reason", [
    ({"ending": signalled(9)}, "killed"), ({"ending": exited(1)}, "failed"),
    ({"ending": "lost"}, "end is not"), ({"present": 2}, "ranks are missing")])
def test_a_run_that_is_not_whole_is_left_out(work, flaw, reason):
    good = plant_walls(work, [(1, 8), (2, 4)])
    bad = plant_ranks(work, "bad", 3, 1, computing(1), **flaw)
    assert sizes(scale(work, bad, *good)) == [(1, 1), (2, 1)]
    said = work.assay("scale", good[0], bad, status=1).stderr
    assert "bad is left out" in said and reason in said and "two sizes" in said


def test_runs_without_samples_have_a_speed_up_and_no_functions(work):
    runs = [plant_ranks(work, f"r{count}", count, 8 / count, lambda _: {}, cpu_period_ns=0)
            for count in (1, 2)]
    document = scale(work, *runs)
    assert (document["runs"][1]["speedup"], document["functions"]) == (2, [])
    assert "no-stacks" in notes(document)


def test_bad_input(work):
    one, two = plant_walls(work, [(1, 8), (2, 4)])
    other = plant_ranks(work, "other", 2, 4, lambda _: {"cpu": {(MAIN, own("render")): 4}},
                        program="/opt/gone/viewer")
    renamed = plant_ranks(work, "renamed", 2, 4, computing(4), program="/opt/gone/app-mpi")
    assert "different-programs" in notes(scale(work, one, renamed))
    for words, status, said in [
        ([], 2, "two recordings"), ([one], 2, "two recordings"), ([one, one], 1, "given before"),
        ([one, "nowhere"], 1, "nowhere"), ([one, other], 1, "share no function"),
        ([one, save(work, "stacks", folded({("main",): 1}))], 1, "another tool's"),
        (["--html", one, two, two], 2, "page's name"), (["--rank", 0, one, two], 2, "--help"),
    ]:
        done = work.assay("scale", *words, status=status)
        assert said in done.stderr and not done.stdout


def test_the_page(work):
    runs = [plant_ranks(work, f"r{count}", count, 2 + 8 / count, lambda _, count=count: {
        "cpu": {SOLVE: 8 / count, (MAIN, own(HOSTILE[1])): 2}}) for count in (1, 2, 4)]
    work.assay("scale", "--html", "page.html", *runs)
    with chromium() as browser:
        page = WebPage(browser, work.path / "page.html")
        assert page.text("h1") == "Strong scaling from 1 to 4 workers"
        assert page.each("#losses tbody td:first-child")[0] == HOSTILE[1]
        assert page.each("#speedup .axis span") == ["1", "2", "4", "8", "16"]
        (dots,) = page.each("#efficiency .dots", "e.getAttribute('d')")
        heights = [100 - float(dot.split(",")[1][:-2]) for dot in dots.split("M")[1:]]
        assert math.isclose(heights[2] / heights[0], 0.625)


def test_real_threads(work):
    program = work.compile("parallel/amdahl.c", "-fopenmp")
    for count in 1, 3:
        work.record(program, to=f"t{count}", env={"OMP_NUM_THREADS": str(count)})
    assert sizes(scale(work, "t3", "t1")) == [(1, 1), (1, 3)]
