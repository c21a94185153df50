"""Waiting apart from transfer, and who was late, in jobs that are played on paper."""
import pytest

from harness import under
from launchers import LAUNCHERS
from planted import MAIN, MPI_TIME, MS, Call, Job, S
from planted_waits import ADVANCE, EXCHANGE, REFINE, US, WAITS, World
from web_page import page_opener

pytest_plugins = ["page_fixtures"]


@pytest.fixture
def job(work):
    return Job(work.path / "rec")


def write(job, *worlds):
    for world in worlds:
        world.finish()
    job.write()


def total(work, metric, *flags):
    return sum(work.stacks("--metric", metric, *flags).values())


def check_waits(work, world, rel=1e-3):
    expected = [rank.waited for rank in world.ranks]
    found = [total(work, "mpi-wait", "--rank", rank.id) for rank in world.ranks]
    assert found == pytest.approx(expected, rel=rel, abs=rel * max(expected) / 10)


def delay_in(work, function, *flags):
    return under(work.stacks("--metric", "mpi-delay", *flags), function)


def waited(world):
    return sum(rank.waited for rank in world.ranks)


def take_turns(world, meet, steps=40, **how):
    for step in range(steps):
        world.step({step % len(world.ranks)}, **how)
        meet()


def findings(work):
    return {finding["code"]: finding for finding in work.report("summary")["findings"]}


@pytest.mark.parametrize("kind, late, blocking", [
    ("ALL", 2, True), ("ALL", 2, False), ("FROM_ROOT", 0, True), ("TO_ROOT", 1, True)])
def test_collectives(work, job, kind, late, blocking):
    world = World(job, 3)
    for _ in range(10):
        world.step({late})
        world.collective(kind, transfer=MS, blocking=blocking)
    write(job, world)
    assert waited(world) >= 55 * MS
    check_waits(work, world)
    assert delay_in(work, "refine", "--rank", late) == pytest.approx(waited(world), rel=0.02)
    assert work.report("flat", "--metric", "mpi-wait")["estimated"]


@pytest.mark.parametrize("late, buffered, waits", [(0, True, True), (1, False, True),
                                                   (1, True, False)])
def test_late_sender_and_late_receiver(work, job, late, buffered, waits):
    world = World(job, 2)
    for _ in range(10):
        world.step({late})
        world.message(0, 1, buffered=buffered)
    write(job, world)
    assert (waited(world) > 55 * MS) == waits
    check_waits(work, world)


def test_a_slow_transfer_is_no_wait(work, job):
    world = World(job, 2)
    for _ in range(50):
        world.step({0}, work=10 * MS, extra=100 * US)
        world.message(0, 1, transfer=30 * MS, buffered=False)
    write(job, world)
    assert total(work, "mpi-wait") == pytest.approx(5 * MS, rel=0.01)
    assert "late-rank" not in findings(work)


def test_a_receiver_that_is_in_its_own_send_is_not_late(work, job):
    world = World(job, 2)
    operations = [world.operation(), world.operation()]
    for rank in world.ranks:
        receive = rank.post(("from", 1 - rank.id))
        send = rank.post(("to", 1 - rank.id))
        world.call(rank, "MPI_Send", [(operations[rank.id], send, {"kind": "SEND"})], [], 30 * MS)
        world.call(rank, "MPI_Wait", [(operations[1 - rank.id], receive, {"kind": "RECEIVE"})], [],
                   US)
    write(job, world)
    assert work.report("flat", "--metric", "mpi-wait")["total"] == 0


@pytest.mark.parametrize("period, error", [(1, 0.001), (60 * MS, 0.1)])
def test_a_call_waits_for_the_latest_of_its_operations(work, job, period, error):
    world = World(job, 4, period)
    for step in range(400):
        world.halo(lambda: world.step({step % 4}), transfer=500 * US)
    write(job, world)
    assert total(work, "mpi-wait") == pytest.approx(waited(world), rel=error)
    assert delay_in(work, "refine") > 0.8 * waited(world)


def test_transfers_that_vary_are_no_wait_for_unseen_operations(work, job):
    world = World(job, 4, period=60 * MS)
    for step in range(200):
        world.halo(lambda: world.step({step % 4}, extra=20 * US), transfer=(1 + step % 7) * MS)
    write(job, world)
    assert total(work, "mpi-wait") < 0.02 * total(work, "mpi-time")


@pytest.mark.parametrize("pattern", ["reply", "reduce and broadcast"])
def test_the_work_before_two_operations_in_a_row(work, job, pattern):
    world = World(job, 2 if pattern == "reply" else 3)

    def meet():
        if pattern == "reply":
            world.message(0, 1)
            world.message(1, 0)
        else:
            world.collective("TO_ROOT")
            world.collective("FROM_ROOT")

    take_turns(world, meet, steps=12)
    write(job, world)
    check_waits(work, world)
    for rank in world.ranks:
        assert delay_in(work, "refine", "--rank", rank.id) == pytest.approx(
            waited(world) / len(world.ranks), rel=0.03)


def test_rare_long_waits_among_short_calls(work, job):
    world = World(job, 2, period=10 * MS)
    for step in range(10_000):
        if step % 1000 == 500:
            world.ranks[1].work((3 + step // 1000 * 2) * MS, REFINE)
        world.collective(transfer=20 * US)
    write(job, world)
    assert len(world.ranks[0].parts) < 50
    check_waits(work, world, rel=0.05)


def test_a_chain_leads_to_its_start(work, job):
    world = World(job, 4)
    for _ in range(10):
        world.step({0}, work=100 * US)
        for rank in range(3):
            world.message(rank, rank + 1)
    write(job, world)
    check_waits(work, world)
    assert delay_in(work, "refine", "--rank", 0) > 0.9 * waited(world)
    assert total(work, "mpi-delay") == pytest.approx(waited(world), rel=1e-3)


@pytest.mark.parametrize("pattern", ["collective", "one way", "late receiver", "halo"])
def test_hosts_whose_clocks_differ_and_drift(work, job, pattern):
    clocks = [("a", 0, 0), ("b", 37 * MS, 2e-4), ("c", -3 * MS, -2e-4)]
    world = World(job, 3, clocks=clocks)
    for step in range(100):
        late = {"late receiver": 2, "halo": step % 3}.get(pattern, 0)
        if pattern == "halo":
            world.halo(lambda: world.step({late}, work=100 * MS, extra=MS))
            continue
        world.step({late}, work=100 * MS, extra=MS)
        if pattern == "collective":
            world.collective()
        for rank in range(2 if pattern != "collective" else 0):
            world.message(rank, rank + 1, buffered=pattern == "one way")
    write(job, world)
    check_waits(work, world, rel=0.03)


def test_launches_are_joined_each_by_itself(work, job):
    worlds = [World(job, 2), World(job, 2, start=S)]
    for late, world in enumerate(worlds):
        for _ in range(10):
            world.step({late}, extra=(late + 1) * MS)
            world.collective()
    write(job, *worlds)
    assert [total(work, "mpi-wait", "--rank", rank) for rank in (0, 1)] == [20 * MS, 10 * MS]


def test_launches_that_cannot_be_told_apart_are_not_joined(work, job):
    worlds = [World(job, 2), World(job, 2, start=MS)]
    for world in worlds:
        take_turns(world, world.collective)
    write(job, *worlds)
    assert "cannot be told apart" in work.report("mpi")["wait_not_measured"]


def test_a_range_of_time(work, job):
    world = World(job, 2)
    for step in range(20):
        late = {0} if step >= 10 else set()
        world.step(late, work=(50 if late else 80) * MS, extra=30 * MS)
        world.collective(transfer=20 * MS)
    write(job, world)
    assert total(work, "mpi-wait", "--time", "0s:1s") == 0
    for metric in "mpi-wait", "mpi-delay":
        assert total(work, metric, "--time", "1s:2s") == pytest.approx(300 * MS, rel=1e-3)


def test_the_page_knows_when_the_ranks_waited(work, job, browser):
    world = World(job, 2, period=100 * MS)
    for step in range(60):
        late = {0} if 20 <= step < 40 else set()
        world.step(late, work=(10 if late else 40) * MS, extra=30 * MS)
        world.collective(transfer=10 * MS)
    write(job, world)
    with page_opener(work, browser, "waits") as show:
        page = show("rec")
        for metric in "mpi-wait", "mpi-delay":
            for start, end, expected in (0.9, 2.1, 600 * MS), (2.1, 3, 0):
                page.follow(view="functions", metric=metric, to=end, **{"from": start})
                _, found = page.costs().get("main", (0, 0))
                assert found == pytest.approx(expected, rel=0.1), metric


def test_a_call_that_never_returned_is_waiting(work, job):
    world = World(job, 2)
    world.collective()
    stuck, stack = world.ranks[0], (MAIN, EXCHANGE, Call("MPI_Recv"))
    stuck.file.add(mpi_state={"image": 1, "calls": {
        "thread": 1, "stack": stuck.file.stack(stack), "since_ns": stuck.now}})
    stuck.spend(MPI_TIME, stack, stuck.now + 3 * S)
    write(job, world)
    assert work.stacks("--metric", "mpi-wait") == {("main", "exchange", "MPI_Recv"): 3 * S}


@pytest.mark.parametrize("how, received, reason", [
    ({"absent": [2]}, 8, "not all ranks"), ({"abi": False}, 8, "does not know"),
    ({"period": 10**18}, 8, "was sampled"), ({}, 16, "was sampled")])
def test_what_cannot_be_known_is_withheld(work, job, how, received, reason):
    world = World(job, 3, **how)
    world.step({0})
    world.message(0, 1, received=received)
    write(job, world)
    for metric in "mpi-wait", "mpi-delay":
        assert reason in work.report("flat", "--metric", metric)["not_measured"]


def test_a_message_that_came_before_it_was_sent_is_dropped(work, job):
    world = World(job, 2)
    for _ in range(10):
        world.step({0})
        world.message(0, 1)
    sends = world.ranks[0].parts
    sends[3]["key"], sends[8]["key"] = sends[8]["key"], 99
    sends[5]["key"], sends[9]["key"] = 98, sends[5]["key"]
    write(job, world)
    assert total(work, "mpi-wait") == pytest.approx(waited(world), rel=0.15)


def test_ranks_that_take_turns(work, job):
    world = World(job, 4, period=100 * MS)
    take_turns(world, world.collective, steps=60, work=10 * MS, extra=30 * MS)
    write(job, world)
    check_waits(work, world, rel=0.1)
    found = findings(work)
    assert "rank-imbalance" not in found
    late = found["late-rank"]
    assert "56% of their time: they take turns" in late["title"]
    assert "exchange (halo.c:25)" in late["evidence"] and "refine (step.c:15)" in late["evidence"]


def test_a_helper_of_the_common_work_is_not_named(work, job):
    world = World(job, 2)
    for step in range(40):
        world.ranks[step % 2].work(30 * MS, REFINE, "spin")
        for rank in world.ranks:
            rank.work(3 * MS, ADVANCE, "spin")
        world.collective()
    write(job, world)
    assert "kept by refine (step.c:15)" in findings(work)["late-rank"]["evidence"]


def test_a_long_way_without_a_sighting_is_not_blamed_on_the_others(work, job):
    world = World(job, 2)
    take_turns(world, world.collective, extra=30 * MS)
    for rank in world.ranks:
        for part in rank.parts[20:]:
            part["doing_stacks"] = []
    write(job, world)
    assert delay_in(work, "[unknown]") == pytest.approx(waited(world) / 2, rel=0.1)


def test_short_waits_are_no_finding(work, job):
    world = World(job, 4)
    take_turns(world, world.collective, work=100 * MS, extra=15 * MS)
    write(job, world)
    assert "late-rank" not in findings(work)


def test_one_rank_that_is_always_late_is_reported_once(work, job):
    world = World(job, 4)
    for _ in range(40):
        world.step({2}, work=10 * MS, extra=30 * MS)
        world.collective()
    write(job, world)
    assert {"rank-imbalance", "late-rank"} & set(findings(work)) == {"rank-imbalance"}


@pytest.mark.parametrize("marker, where, code, advice", [
    ("[sleep]", None, "late-rank", "blocked"), (None, REFINE, "no-core", "cores"),
    (None, ADVANCE, "late-rank", "each step")])
def test_ranks_that_sleep_or_have_no_core(work, job, marker, where, code, advice):
    world = World(job, 2)
    take_turns(world, world.collective, work=10 * MS, extra=30 * MS,
               cause=(REFINE, marker) if marker else (REFINE,))
    if where:
        for rank in world.ranks:
            rank.file.flush(0, rank.now, WAITS, {(MAIN, where, "[no core]"): 600 * MS})
    write(job, world)
    found = findings(work)
    assert ("late-rank" in found) == (code == "late-rank")
    assert advice in found[code]["advice"]


@pytest.mark.parametrize("ranks, pattern", [(4, "halo"), (8, "allreduce")])
def test_real_ranks_whose_work_is_sleep(work, ranks, pattern):
    program = work.compile("parallel/late.c", compiler="mpicc.openmpi")
    done = work.run(*LAUNCHERS["openmpi"], ranks, "assay", "run", "-q", "-o", "rec", program,
                    pattern, env={"OMPI_MCA_mpi_yield_when_idle": "1"})
    truth = sum(map(int, done.stdout.split()))
    waits = work.stacks("--metric", "mpi-wait", "--ignore", "MPI_Allgather")
    assert sum(waits.values()) == pytest.approx(truth, rel=0.1)
