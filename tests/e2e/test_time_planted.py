"""Figures that depend on when things happened: growth, totals, clocks, --time and timers."""
import re

import pytest

from harness import notes
from planted import (CPU, HEAP_LIVE, MAIN, MIB, MS, S, START, Enum, Job, code, exited, signalled,
                     wire_fields)
from regions import by_path

ALLOCATIONS, RESIDENT, UNTOUCHED = 3, 9, 10
KEEP = (MAIN, code(("keep", "/src/keep.c", 7)))
CACHE = (MAIN, code(("cache", "/src/keep.c", 17)))
LEFT_RUNNING = {"kind": Enum("LEFT_RUNNING")}


@pytest.fixture
def job(work):
    return Job(work.path / "rec")


def text_of(work, *flags):
    return " ".join(work.assay("report", *flags, "rec").stdout.split())


def plant_memory(job, live, resident=None, ending=None, **run):
    """100 s. `live` and `resident` give {stack: MiB} for each second."""
    file = job.collector(**run)
    file.program()
    for second in range(1, 101):
        held = {stack: int(mib * MIB) for stack, mib in live(second).items()}
        in_ram = held
        file.flush((second - 1) * S, second * S, CPU, {KEEP: 250})
        file.flush(second * S, second * S, HEAP_LIVE, held)
        if resident:
            in_ram = {stack: int(mib * MIB) for stack, mib in resident(second).items()}
            scan = [{"metric": metric, "thread": 1, "stack_steps": file.stack(stack),
                     "values": size}
                    for stack in held for metric, size in
                    ((RESIDENT, in_ram[stack]), (UNTOUCHED, held[stack] - in_ram[stack])) if size]
            file.add(scan={"time_ns": second * S, "memory": sum(in_ram.values()), "values": scan})
        file.add(resources={"time_ns": second * S, "tree": {"memory": sum(in_ram.values())}})
    file.end(100 * S, ending)
    job.write()


def rates(work, *flags):
    sites = work.report("summary", *flags)["memory"]["growth"]["sites"]
    return {site["function"]: site["bytes_per_second"] / MIB for site in sites}


def finding_codes(work):
    return [finding["code"] for finding in work.report("summary")["findings"]]


def test_each_leak_has_its_own_rate(work, job):
    plant_memory(job, lambda second: {KEEP: 50 * max(second - 92, 0), CACHE: second})
    assert rates(work) == pytest.approx({"keep": 50, "cache": 1}, rel=0.02)
    assert rates(work, "--time", "50s:") == pytest.approx({"keep": 50, "cache": 1}, rel=0.02)
    assert rates(work, "--time", ":90s") == pytest.approx({"cache": 1}, rel=0.02)
    assert re.search(r"by ~50.0 MiB/s\..* gained ~400 MiB in 8.00 s", text_of(work))


def test_ranks_that_leak_side_by_side_add_up(work, job):
    for rank in range(2):
        plant_memory(job, lambda second: {KEEP: 5 * max(second - 80, 0)}, rank=rank, rank_count=2)
    assert rates(work) == pytest.approx({"keep": 10}, rel=0.02)
    assert rates(work, "--rank", 1) == pytest.approx({"keep": 5}, rel=0.02)


@pytest.mark.parametrize("ending", [None, signalled(9)])
def test_a_reserved_block_that_fills(work, job, ending):
    plant_memory(job, lambda _: {KEEP: 5000}, lambda second: {KEEP: 40 * second}, ending)
    assert rates(work) == pytest.approx({"keep": 40}, rel=0.02)
    assert "growth" in finding_codes(work) and "runaway" not in finding_codes(work)
    assert "had reserved" in text_of(work) and "another hour" not in text_of(work)
    (growth,) = [each for each in work.report("summary")["findings"] if each["code"] == "growth"]
    assert growth["severity"] == ("warning" if ending else "info")


def test_a_leak_beside_a_block_that_fills_is_a_warning(work, job):
    plant_memory(job, lambda second: {KEEP: 5000, CACHE: 5 * second},
                 lambda second: {KEEP: 40 * second, CACHE: 5 * second})
    first = work.report("summary")["findings"][0]
    assert (first["code"], first["severity"]) == ("growth", "warning")


def test_new_blocks_that_fill_count_once(work, job):
    plant_memory(job, lambda second: {KEEP: 40 * (second // 10 + 1)},
                 lambda second: {KEEP: 4 * second})
    assert rates(work) == pytest.approx({"keep": 4}, rel=0.15)


@pytest.mark.parametrize("live, resident", [
    (lambda second: 3 * min(second, 60), None),
    (lambda second: 3 * (second % 45), None),
    (lambda second: 400, lambda second: 3 * min(second, 60)),
    (lambda second: 400, lambda second: 3 * (second % 30)),
    (lambda second: 400 + second % 2, lambda second: 200 + second % 3),
], ids=["set-up", "saw", "filled in set-up", "filled again and again", "noise"])
def test_what_is_no_growth(work, job, live, resident):
    plant_memory(job, lambda second: {KEEP: live(second)},
                 resident and (lambda second: {KEEP: resident(second)}))
    assert not rates(work) and "growth" not in finding_codes(work)


@pytest.mark.parametrize("polled, total", [(12, 15), (17, 17)])
def test_totals_include_those_that_still_live(work, job, polled, total):
    """The program has 1 s and a child of 2 s. A survivor has 4 s and a child of 8 s."""
    file = job.collector()
    for id, parent, end, ending, cpu in [(1, None, 20, exited(0), 1), (2, 1, 5, exited(0), 2),
                                         (3, 1, 20, LEFT_RUNNING, 4), (4, 3, 15, exited(0), 8)]:
        file.program(id, 100 + id, parent=parent, end_ns=end * S, ending=ending, user_ns=cpu * S,
                     system_ns=0)
    file.add(resources={"time_ns": 19 * S, "tree": {"user_ns": polled * S, "system_ns": 0}})
    file.end(20 * S, usage={"user_ns": 3 * S, "system_ns": 0})
    job.write()
    assert work.report("summary")["cpu"]["accounted_ns"] == total * S
    assert work.report("resources")["user_ns"] == total * S


@pytest.mark.parametrize("ranks, error, wall, is_moved", [
    # Each rank's start by its own clock, and how far that is ahead of the folder's.
    ([(0, 0), (30, 30)], 0.05, 10, True),
    ([(0, 0), (-3600, -3600), (0, 0)], 0.05, 10, True),
    ([(0, 0), (30, 0)], 0.05, 40, False),
    ([(0, 0), (34, 30)], 0.05, 14, True),
    ([(0, 500), (2, 500.01)], 0.05, 12, False),
    ([(0, 0.1), (0, 0.9)], 1, 10, False),
    ([(0, 0), (30, None)], 0.05, 40, False),
], ids=["ahead", "behind", "late", "late and ahead", "wrong server", "coarse stamps", "unknown"])
def test_clocks_that_differ(work, job, ranks, error, wall, is_moved):
    for rank, (start, ahead) in enumerate(ranks):
        file = job.collector(rank=rank, rank_count=len(ranks), start_unix_ns=START + start * S,
                             clock_ahead_ns=ahead and int(ahead * S),
                             clock_error_ns=int(error * S))
        file.program()
        file.end(10 * S)
    job.write()
    summary = work.report("summary")
    assert (summary["wall_ns"], "clock-skew" in notes(summary)) == (wall * S, is_moved)
    assert summary["recordings"][0]["start_unix_ns"] == START


def test_a_rank_stores_how_its_clock_compares(work):
    work.record("true", env={"PMI_RANK": "0", "PMI_SIZE": "1"})
    (path,) = (work.path / "rec").rglob("*.assay")
    data = path.read_bytes()
    length = int.from_bytes(data[20:24], "little")
    run = wire_fields(wire_fields(data[32:32 + length])[1][0])
    (zigzag,), (error,) = run[90], run[91]
    assert error and zigzag // 2 < error + 60 * S


def test_a_range_says_its_resolution(work, job):
    file = job.collector()
    file.program()
    file.flush(0, 500 * MS, CPU, {KEEP: 125})
    file.flush(500 * MS, 4500 * MS, CPU, {CACHE: 1000})
    file.end(4500 * MS)
    job.write()

    def note(view, time):
        return notes(work.report(view, "--time", time)).get("coarse-time", "")

    for view in "summary", "flat", "tree", "resources", "timers":
        assert "resolution of 4.00 s" in note(view, "1s:2s")
    assert "range is shorter" in note("flat", "1s:2s")
    assert re.search("resolution of 500 ms.* in proportion", note("flat", "100ms:"))
    assert not note("flat", ":500ms") and not note("flat", "0:")
    assert "resolution of 4.00 s" in text_of(work, "--view", "flat", "--time", "1s:2s")


@pytest.mark.parametrize("time, ms", [
    ("1s:3s", 1000), ("1.5s:2.5s", 500), ("200ms:700ms", 500), (":2s", 1500), ("2.9s:3.5s", 1050),
    ("3.25s:3.5s", 500), ("2s:", 2500), ("2s", 0)])
def test_cpu_time_between_polls_counts_in_proportion(work, job, time, ms):
    """One core for 1 s, half of one for 2 s, and two from the last poll to the end."""
    file = job.collector()
    file.program()
    for second, used in [(1, S), (3, 2 * S)]:
        file.add(resources={"time_ns": second * S, "tree": {"user_ns": used, "system_ns": 0}})
    file.end(4 * S, usage={"user_ns": 4 * S, "system_ns": 0})
    job.write()
    accounted = work.report("summary", "--time", time)["cpu"]["accounted_ns"]
    assert accounted == pytest.approx(ms * MS, abs=2)


def test_the_series_of_a_range_has_its_two_ends(work, job):
    file = job.collector()
    file.program()
    for second in (1, 3, 5):
        file.add(resources={"time_ns": second * S, "tree": {"user_ns": second * S}})
    file.end(5 * S)
    job.write()
    rows = work.report("resources", "--time", "2s:4s")["series"]
    assert [(row["time_ns"], row["user_ns"]) for row in rows] == [(n * S, n * S) for n in (2, 3, 4)]


def test_a_timer_of_some_ranks_says_how_many(work, job):
    """The last rank has no timer at all."""
    for rank, regions in enumerate([[1, 2], [1], []]):
        file = job.collector(rank=rank, rank_count=3)
        file.program()
        for id in regions:
            file.add(region={"id": id, "name": f"part{id}"})
            file.add(timers={"to_ns": S, "threads": 1, "regions": id, "calls": 1, "ns": S,
                             "open": 0})
        file.end(S)
    job.write()
    assert [(row["ranks"], row["absent_ranks"], row["imbalance"])
            for row in work.report("timers")["timers"]] == [(2, 1, None), (1, 2, None)]
    assert re.search("2 of 3 part1 .* 1 of 3 part2", text_of(work, "--view", "timers"))
    assert by_path(work.report("timers", "--rank", "0-1"))["part1"]["imbalance"] == 0


def test_small_counts_are_spread_over_their_interval(job, work):
    file = job.collector(heap_mode=Enum("HEAP_EXACT"))
    file.program()
    file.flush(0, S, ALLOCATIONS,
               {(MAIN, code((f"site{n}", "/src/keep.c", n))): 1 for n in range(1, 201)})
    file.end(S)
    job.write()
    totals = [work.report("flat", "--metric", "allocations", "--time", time)["total"]
              for time in (":250ms", "250ms:750ms", "750ms:")]
    assert totals == pytest.approx([50, 100, 50], abs=5) and sum(totals) == 200
