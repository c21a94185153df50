"""Each rank's MPI call at a job's end, and what is and is not called a deadlock."""
import contextlib
import subprocess

import pytest

import schema
from harness import line_of, wait_until
from launchers import LAUNCHERS
from planted import (CPU, MAIN, MPI_CALLS, MPI_MESSAGES, MS, S, Call, Enum, Job, code, exited,
                     signalled)

WORLD, ROW, COLUMN = 1, 2, 3
END, SINCE = 3600 * S, 3590 * S
EXCHANGE = code(("exchange", "/src/halo.c", 42))
REFINE = code(("refine", "/src/mesh.c", 7))


def send(peer, tag=7, on=WORLD, call="MPI_Send", size=8):
    return {"kind": Enum("SEND"), "call": call, "peer": peer, "tag": tag, "communicator": on,
            "bytes": size}


def receive(peer, tag=7, on=WORLD, call="MPI_Recv"):
    return {"kind": Enum("RECEIVE"), "call": call, "peer": peer, "tag": tag, "communicator": on}


def irecv(peer, **fields):
    return receive(peer, call="MPI_Irecv", **fields)


def isend(peer, **fields):
    return send(peer, call="MPI_Isend", **fields)


def collective(call="MPI_Barrier", number=1, on=WORLD, root=None):
    return {"kind": Enum("COLLECTIVE"), "call": call, "number": number, "communicator": on,
            "peer": root}


class Rank:
    """In a call that waits for `operations`, or else outside MPI at `stack`."""

    def __init__(self, *operations, call=None, since=SINCE, pending=(), begun=None, groups=None,
                 stack=(MAIN, REFINE), finalize=None, ending=None, other_thread=None, counts=(),
                 state=None, seen=None, end=None, **flags):
        self.__dict__.update(locals())


def state_of(file, id, rank, size):
    def stored(operations):
        return [{**operation, "call": file.text(operation["call"])} for operation in operations]

    begun = dict(rank.begun or {})
    for operation in [*rank.operations, *rank.pending]:
        if "number" in operation:
            begun[operation["communicator"]] = operation["number"]
    calls = []
    if rank.operations:
        stack = MAIN, EXCHANGE, Call(rank.call or rank.operations[0]["call"])
        calls = [{"thread": id, "stack": file.stack(stack), "since_ns": rank.since,
                  "operations": stored(rank.operations), **rank.flags}]
    return {"image": id, "time_ns": rank.since, "calls": calls, "pending": stored(rank.pending),
            "threads": 1, **(rank.state or {}), "communicators": [
                {"id": group, "name": "MPI_COMM_WORLD" if group == WORLD else "MPI_Comm_split",
                 "members": members, "collectives": begun.get(group, 0)}
                for group, members in {WORLD: size, **(rank.groups or {})}.items()]}


def plant(work, ranks, stop="TIMED_OUT", afterwards=None):
    """A job of an hour. A rank that is None is missing."""
    job = Job(work.path / "rec")
    file = job.collector(mpi=True)
    last_stacks = []
    for number, rank in enumerate(ranks):
        if rank is None:
            continue
        id = number + 1
        end_ns = (rank.end or rank.since) if rank.ending else None
        file.program(id=id, pid=100 + id, rank=number, ending=rank.ending, end_ns=end_ns)
        file.add(mpi_world={"image": id, "rank": number, "size": len(ranks), "init_end_ns": S,
                            "finalize_start_ns": rank.finalize,
                            "is_thread_multiple": bool(rank.other_thread)})
        for metric, call, peer, count in rank.counts:
            file.flush(0, S, metric, {(MAIN, Call(call)): count}, thread=id, peer=peer)
        file.add(mpi_state=state_of(file, id, rank, len(ranks)))
        file.add(image={"id": id, "process": id, "end_ns": end_ns})
        last_stacks.append({"thread": id, "stack": file.stack(rank.stack),
                            "time_ns": rank.seen or rank.since})
        if rank.other_thread:
            file.add(thread={"id": 10**6 + id, "image": id, "tid": 10**6 + id})
            last_stacks.append({"thread": 10**6 + id, "stack": file.stack(rank.other_thread),
                                "time_ns": SINCE})
    file.flush(0, SINCE, CPU, {(MAIN, REFINE): 1000}, total=SINCE)
    file.add(flush={"from_ns": SINCE, "to_ns": END, "last_stacks": last_stacks})
    if stop:
        file.add(stop={"time_ns": END, "reason": Enum(stop)})
    if afterwards:
        afterwards(file)
    if stop:
        file.end(END + S, signalled(15))
    job.write()


def fatal(work, *flags):
    return [finding for finding in work.report("summary", *flags)["findings"]
            if finding["severity"] == "fatal"]


def words(finding):
    return " ".join(finding[key] for key in ("title", "evidence", "advice"))


def stacks(work, *flags, of="rec"):
    return schema.checked(work.assay("stacks", "--json", *flags, of).stdout)


WAITALL = {"call": "MPI_Waitall"}
WAITANY = {"call": "MPI_Waitany", "needs_only_one": True}
BOTH = {ROW: 2, COLUMN: 2}


def halo(sent):
    """Rank 0 has posted 5 receives from rank 1, which has sent so many. Rank 2 computes."""
    return [Rank(irecv(1), irecv(2), **WAITALL, counts=[(MPI_CALLS, "MPI_Irecv", 1, 5)]),
            Rank(receive(0), counts=[(MPI_MESSAGES, "MPI_Isend", 0, sent)]), Rank()]


DEADLOCKS = {
    "sends": ([Rank(send(1)), Rank(send(0))],
              "0 -> 1 -> 0", "Rank 1 is in MPI_Send to rank 0, tag 7, on MPI_COMM_WORLD, in "
              "exchange (halo.c:42).", "for the last 10.0 s", "MPI_Sendrecv"),
    "a tail and a bystander": (
        [Rank(receive(1)), Rank(receive(2)), Rank(receive(1)), Rank()],
        "2 ranks are deadlocked, each waiting for the next: 1 -> 2 -> 1.", "Ranks 0-2 stood"),
    "itself": ([Rank(send(0, call="MPI_Ssend")), Rank()], "waits for itself"),
    "waitall": ([Rank(isend(1, tag=1), irecv(2), **WAITALL), Rank(irecv(0, tag=1), irecv(2),
                                                                  **WAITALL), Rank(receive(0))],
                "0 -> 2 -> 0", "MPI_Waitall for MPI_Irecv from rank 2"),
    "waitall, by the counts": (halo(4), "0 -> 1 -> 0"),
    "waitany": ([Rank(irecv(1), irecv(2), **WAITANY), Rank(receive(0)), Rank(receive(0))],
                "0 -> 1 -> 0", "Ranks 0-2 stood"),
    "any source": ([Rank(receive(None)), Rank(receive(0)), Rank(finalize=SINCE)],
                   "rank 0 waits for any rank, and none can send"),
    "any source, in a group": ([Rank(receive(None, on=ROW), groups={ROW: 2}),
                                Rank(receive(0), groups={ROW: 2}), Rank()], "none can send"),
    "tag": ([Rank(send(1, tag=7)), Rank(receive(0, tag=8))], "differ in their tags", "tag 8"),
    "tag, pending": ([Rank(collective(), pending=[isend(1)]), Rank(receive(0, tag=8))],
                     "differs in its tag from one in rank 0: MPI_Isend to rank 1, tag 7"),
    "tag, of a small message": (
        [Rank(receive(1), counts=[(MPI_CALLS, "MPI_Recv", 1, 4)]),
         Rank(finalize=SINCE, counts=[(MPI_MESSAGES, "MPI_Send", 0, 5)])],
        "Rank 1 has sent rank 0 a message that it has not received"),
    "a message too few": (
        [Rank(receive(1), counts=[(MPI_CALLS, "MPI_Recv", 1, 5)]),
         Rank(finalize=SINCE, counts=[(MPI_MESSAGES, "MPI_Send", 0, 5)])], "It never sent this"),
    "communicator": ([Rank(send(1), groups=BOTH), Rank(receive(0, on=ROW), groups=BOTH)],
                     "differ in their communicators", "on a communicator from MPI_Comm_split"),
    "calls": ([Rank(collective("MPI_Allreduce", 9))] + [Rank(collective(number=9))] * 3,
              "rank 0 calls MPI_Allreduce where rank 1 calls MPI_Barrier",
              "Ranks 1-3 are in MPI_Barrier, collective 9 on MPI_COMM_WORLD"),
    "roots": ([Rank(collective("MPI_Bcast", root=1)), Rank(collective("MPI_Bcast", root=0))],
              "give MPI_Bcast different roots"),
    "skipped barrier": ([Rank(collective()), Rank(receive(0)), Rank()],
                        "0 -> 1 -> 0", "A collective waits for a rank"),
    "passed barrier": ([Rank(collective()), Rank(finalize=SINCE, begun={WORLD: 1})],
                       "that others have passed"),
    "two communicators": ([Rank(collective(on=ROW), groups=BOTH),
                           Rank(collective(on=COLUMN), groups=BOTH), Rank()], "in the same order"),
    "finalize": ([Rank(collective("MPI_Bcast", root=1)),
                  Rank(collective("MPI_Finalize"), finalize=SINCE)],
                 "rank 0 still needs rank 1, which has called MPI_Finalize"),
    "exit": ([Rank(receive(1)), Rank(ending=exited(0))], "rank 1, which has exited"),
    "idle threads": ([Rank(send(1), other_thread=(REFINE, "[lock]")), Rank(send(0))], "0 -> 1"),
}

NEAR_MISSES = {
    "young": ([Rank(send(1)), Rank(send(0), since=END - 100 * MS)],
              "rank 1, which was in MPI_Send"),
    "computing": ([Rank(receive(1)), Rank(receive(2)), Rank()],
                  "ranks 0-1 had waited up to 10.0 s for rank 2, which was computing in refine "
                  "(mesh.c:7)."),
    "asleep": ([Rank(collective()), Rank(stack=(MAIN, REFINE, "[sleep]"))], "was asleep in refine"),
    "dead": ([Rank(receive(1)), Rank(ending=signalled(9))], "rank 1, which had died of signal 9"),
    "dead, and the rest killed at once": (
        [Rank(receive(1), ending={**signalled(9), "killed_by_parent": True}, end=END),
         Rank(ending=signalled(9), end=END - MS)], "rank 1, which had died of signal 9"),
    "failed": ([Rank(receive(1)), Rank(ending=exited(3))], "had exited with status 3"),
    "missing": ([Rank(receive(1)), None], "rank 1, which has no state"),
    "transfer": ([Rank(send(1, size=2**34)), Rank(receive(0))], "the transfer was under way"),
    "wildcards": ([Rank(send(1)), Rank(receive(None, tag=None))], "the transfer was under way"),
    "pending receive": ([Rank(send(1)), Rank(receive(0, tag=8), pending=[irecv(0)])], "under way"),
    "unknown requests": ([Rank(send(1)), Rank(send(0), state={"is_pending_partial": True})],
                         "not all known"),
    "waitall, of which one is done": (halo(5), "rank 2, which was computing"),
    "waitall with a transfer": (
        [Rank(isend(1, tag=1, size=2**34), irecv(1), **WAITALL),
         Rank(irecv(0, tag=1), irecv(0), **WAITALL)], "under way"),
    "waitall of unknowns": ([Rank(irecv(1), **WAITALL, is_partial=True), Rank(receive(0))],
                            "not all known"),
    "waitany": ([Rank(irecv(1), irecv(2), **WAITANY, counts=[(MPI_CALLS, "MPI_Irecv", 1, 1)]),
                 Rank(receive(0)), Rank()], "rank 2, which was computing"),
    "any source": ([Rank(receive(None)), Rank(receive(0)), Rank()], "rank 2, which was computing"),
    "any source, one missing": ([Rank(receive(None)), Rank(receive(0)), None], "not all known"),
    "poll": ([Rank(irecv(1), call="MPI_Test", is_poll=True), Rank(receive(0))], "It polls"),
    "work after a poll": ([Rank(irecv(1), call="MPI_Test", is_poll=True, seen=END),
                           Rank(receive(0))], "rank 0, which was computing in refine"),
    "thread": ([Rank(send(1), other_thread=(REFINE,)), Rank(send(0))], "Another of its threads"),
    "all arrived": ([Rank(collective("MPI_Alltoall"))] * 2, "under way"),
    "one collective behind": (
        [Rank(collective(number=2)), Rank(collective("MPI_Reduce", root=1)),
         Rank(begun={WORLD: 0})], "rank 2, which was computing"),
    "slow root": ([Rank(collective("MPI_Bcast", root=2)), Rank(receive(0)), Rank()],
                  "rank 2, which was computing"),
    "long gather": ([Rank(collective("MPI_Gather", root=0)),
                     Rank(finalize=SINCE, begun={WORLD: 1})], "under way"),
    "separate groups": ([Rank(collective(on=ROW), groups={ROW: 2}), Rank(groups={ROW: 2}),
                         Rank(collective("MPI_Allreduce", on=COLUMN), groups={COLUMN: 2}),
                         Rank(groups={COLUMN: 2})], "for ranks 1,3; rank 1 was computing"),
    "just finalized": ([Rank(receive(1)), Rank(finalize=END - 100 * MS)], "MPI_Recv from rank 1"),
}


@pytest.mark.parametrize("case", DEADLOCKS)
def test_deadlock(work, case):
    ranks, *expected = DEADLOCKS[case]
    plant(work, ranks)
    (finding,) = fatal(work)
    assert (finding["code"], finding["function"], finding["line"]) == ("deadlock", "exchange", 42)
    for text in expected:
        assert text in words(finding)


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_near_miss(work, case):
    ranks, expected = NEAR_MISSES[case]
    plant(work, ranks)
    (finding,) = fatal(work)
    assert finding["code"] == "timed-out" and expected in words(finding)


def test_a_job_that_gets_on_has_no_hang(work):
    plant(work, [Rank(send(1), since=END - MS), Rank(send(0), since=END - MS)])
    assert [finding["title"] for finding in fatal(work)] == ["The job ran out of time."]
    assert "hang" not in stacks(work)


def test_without_an_end_and_before_the_hang(work):
    plant(work, DEADLOCKS["a tail and a bystander"][0], stop=None)
    assert [finding["code"] for finding in fatal(work)] == ["deadlock"]
    assert [finding["rank"] for finding in fatal(work, "--rank", "0")] == [1]
    assert not fatal(work, "--rank", "3") and not fatal(work, "--time", "0s:3000s")


def test_the_state_is_that_of_the_stop(work):
    def leave(file):
        file.add(mpi_state={"image": 1, "time_ns": END + MS})
        file.add(mpi_world={"image": 1, "rank": 0, "size": 2, "finalize_start_ns": END + MS})

    plant(work, DEADLOCKS["sends"][0], stop="TERMINATED", afterwards=leave)
    assert "0 -> 1 -> 0" in fatal(work)[0]["title"]


@pytest.mark.parametrize("since, has_more", [(SINCE, True), (END // 2, False)])
def test_a_long_deadlock_silences_the_findings_on_time(work, since, has_more):
    plant(work, [Rank(send(1), since=since), Rank(send(0), since=since)])
    kinds = {finding["kind"] for finding in work.report("summary")["findings"]}
    assert ("time" in kinds) == has_more


def test_a_deadlock_does_not_hide_the_scheduler_s_cause(work):
    plant(work, DEADLOCKS["sends"][0], stop="TERMINATED", afterwards=lambda file: file.add(
        stop={"time_ns": END, "cause": Enum("PREEMPTED")}))
    assert [finding["code"] for finding in fatal(work)] == ["deadlock", "stopped"]


def test_counts_from_after_the_stop_prove_nothing(work):
    plant(work, halo(5), afterwards=lambda file: file.flush(
        END, END + S, MPI_CALLS, {(MAIN, Call("MPI_Waitall")): 1, (MAIN, Call("MPI_Irecv")): 1},
        peer=1))
    assert [finding["code"] for finding in fatal(work)] == ["timed-out"]


@pytest.mark.parametrize("stop", ["TERMINATED", None])
def test_the_finding_on_a_kill_names_the_slow_rank(work, stop):
    plant(work, NEAR_MISSES["computing"][0], stop=stop)
    (finding,) = [row for row in work.report("summary")["findings"] if row["kind"] == "crash"]
    assert finding["severity"] == ("fatal" if stop else "warning")
    assert (finding["code"], finding["rank"], finding["function"]) == ("stopped", 2, "refine")
    assert "Waiting      In MPI, ranks 0-1 had waited" in work.assay("stacks", "rec").stdout


def test_a_damaged_size_or_rank_is_no_verdict(work):
    def damage(file):
        file.add(mpi_world={"image": 1, "rank": 0, "size": 2**32 - 1, "init_end_ns": S})
        file.add(mpi_world={"image": 2, "rank": 2**31, "size": 2, "init_end_ns": S})

    plant(work, DEADLOCKS["sends"][0], afterwards=damage)
    assert [finding["code"] for finding in fatal(work)] == ["timed-out"]
    assert work.report("mpi")["pairs"] == []


def test_a_long_ring_stays_short(work):
    size = 1000
    plant(work, [Rank(receive((rank + 1) % size)) for rank in range(size)])
    view = stacks(work)
    assert "1,000 ranks are deadlocked, each waiting for the next: 0 -> 1 -> ... -> 999 -> 0." \
        in view["hang"]["text"]
    (group,) = view["stacks"]
    assert [frame["function"] for frame in group["frames"]] == ["MPI_Recv", "exchange", "main"]
    assert group["mpi"] == {"waited_ns": 10 * S, "polls": False, "partial": False, "operations": [{
        "ranks": "0-999", "kind": "receive", "call": "MPI_Recv", "peers": "0-999", "peer_offset": 1,
        "tags": "7", "communicator": "MPI_COMM_WORLD", "number": None, "last_number": None,
        "text": "MPI_Recv from rank+1, tag 7, on MPI_COMM_WORLD"}]}
    assert len(work.assay("stacks", "rec").stdout.splitlines()) < 20


@pytest.mark.parametrize("size, peer, lines", [
    (2, lambda rank: rank ^ 1, ["rank 0: MPI_Send to rank 1, tag 0,",
                                "rank 1: MPI_Send to rank 0"]),
    (40, lambda rank: 0, ["\n  MPI_Send to rank 0, tags 0-39, on MPI_COMM_WORLD\n"]),
    (40, lambda rank: rank ^ 1, ["(20 in all): MPI_Send to rank+1,", "MPI_Send to rank-1,"]),
    (40, lambda rank: 39 - rank, ["\n  MPI_Send to ranks 0-39, tags 0-39,"]),
])
def test_peers_are_grouped(work, size, peer, lines):
    plant(work, [Rank(send(peer(rank), tag=rank)) for rank in range(size)])
    text = work.assay("stacks", "rec").stdout
    assert "in MPI for at least 10.0 s" in text and all(line in text for line in lines)


@pytest.mark.parametrize("mpi, style, ranks, mode, call", [
    ("openmpi", "outside", 2, "ssend", "MPI_Ssend to"),
    ("mpich", "inside", 3, "waitall", "MPI_Waitall for MPI_Irecv from"),
])
def test_a_running_job_is_found_deadlocked(work, mpi, style, ranks, mode, call):
    program = work.compile("parallel/hangs.c", compiler=f"mpicc.{mpi}")
    launcher = [*LAUNCHERS[mpi], ranks]
    assay = ["assay", "run", "-o", "rec", "--timeout", "120s", "--"]

    def verdict():
        done = work.assay("stacks", "--json", "rec", status=None)
        return schema.checked(done.stdout).get("hang", {}) if done.returncode == 0 else {}

    with work.start(*(launcher + assay if style == "outside" else assay + launcher), program,
                    mode) as job:
        try:
            wait_until(lambda: verdict().get("deadlock"))
            (finding,) = fatal(work)
        finally:
            job.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.communicate(timeout=20)
            job.kill()  # a launcher can hang on its way out
    assert (finding["code"], finding["line"]) == ("deadlock", line_of("parallel/hangs.c", mode))
    assert f"Rank 1 is in {call} rank 0, tag 8, on MPI_COMM_WORLD" in finding["evidence"]
