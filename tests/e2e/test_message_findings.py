"""The findings on messages, and the efficiencies, in recordings whose every figure is planted."""
import pytest
from planted import (MAIN, MIB, MPI_BYTES, MPI_CALLS, MPI_MESSAGES, MPI_TIME, MS, S, Call, Job,
                     code)
from planted_waits import EXCHANGE, US, World
from test_findings_planted import (LIBGOMP, LIBMPI, WALL, library, own, ranks, serial, spend,
                                   spread, start, talking, team)

HALO = (MAIN, own("halo", 20))
MILLION = 10**6


def call(name, seconds, count=1, size=None, at=HALO, sends=True):
    """`count` calls, each about a message of that size."""
    def plant(file, begin, end):
        labels = {} if size is None else {"size": size and 1 << size.bit_length() - 1}
        values = {MPI_TIME: round(seconds * S), MPI_CALLS: count}
        if size is not None and sends:
            values.update({MPI_MESSAGES: count, MPI_BYTES: count * size})
        for metric, value in values.items():
            file.flush(int(begin * S), int(end * S), metric, {(*at, Call(name)): value}, **labels)
    plant.seconds = seconds
    return plant


def join(job, rank, count=2, threads=1, init=0, finalize=WALL):
    file = start(job, threads=threads, rank=rank, rank_count=count, mpi=True)
    file.add(mpi_world={"image": 1, "rank": rank, "size": count, "init_end_ns": int(init * S),
                        "finalize_start_ns": int(finalize * S)})
    return file


def job_of(*calls, second=None, no_core=0):
    """Two ranks make these calls and work for the rest. They lack a core evenly throughout."""
    def plant(job):
        for rank, own_calls in enumerate([calls, second or calls]):
            file, in_mpi = join(job, rank), sum(each.seconds for each in own_calls)
            for each in own_calls:
                each(file, 0, WALL)
            times = {**spread(WALL - in_mpi), (*HALO, library("MPI_Wait", LIBMPI)): in_mpi}
            spend(file, {stack: time * (1 - no_core) for stack, time in times.items()},
                  {(*stack, "[no core]"): time * no_core for stack, time in times.items()})
    return plant


def report(work, plant, *flags, view="summary"):
    job = Job(work.path / "rec")
    plant(job)
    for file in job.files:
        if "end" not in file.records[-1]:
            file.end(WALL * S)
    job.write()
    return work.report(view, *flags)


def text_of(work, *flags):
    return " ".join(work.assay("report", *flags, "rec").stdout.split())


def of_mpi(document):
    return [each for each in document["findings"] if each["code"] != "no-core"]


WAITALL = (MAIN, own("halo", 31))
WRAPPED = (MAIN, own("norm", 50), own("global_sum", 3))
DUMP = (MAIN, own("dump", 9))

# The codes, and the first one's function, line, share and some of its words.
FOUND = {
    "small": (
        job_of(call("MPI_Sendrecv", 4, 2 * MILLION, 8)), ["small-messages"], "halo", 20, 0.4,
        ["sends 2,000,000 messages of 8 B", "2.00 us each", "called from main (main.c:10)",
         "pack what goes to one rank"]),
    "large": (
        job_of(call("MPI_Sendrecv", 3, 96, 64 * MIB)), ["large-messages"], "halo", 20, 0.3,
        ["96 messages of 64.0 MiB", "2.00 GiB/s", "Move less data"]),
    "the time is in Waitall": (
        job_of(call("MPI_Isend", 0.2, MILLION, 16), call("MPI_Irecv", 0.1, MILLION),
               call("MPI_Waitall", 2.7, 1000, at=WAITALL),
               call("MPI_Send", 0.1, 10, 64 * MIB, at=(own("other"), own("dump")))),
        ["small-messages"], "halo", 20, 0.3,
        ["from MPI_Isend in halo (halo.c:20)", "mostly in MPI_Waitall in halo (halo.c:31)"]),
    "polled": (
        job_of(call("MPI_Isend", 0.1, 100, 64 * MIB), call("MPI_Test", 3.9, MILLION, at=WAITALL)),
        ["large-messages"], "halo", 20, 0.4, ["mostly in MPI_Test"]),
    "few large among many small": (
        job_of(call("MPI_Isend", 0.01, 10000, 8), call("MPI_Isend", 0.01, 500, 8 * MIB),
               call("MPI_Waitall", 4, 500, at=WAITALL)),
        ["large-messages"], "halo", 20, 0.4, ["500 messages of 8.00 MiB"]),
    "a wrapped reduction": (
        job_of(call("MPI_Allreduce", 3, MILLION, 8, at=WRAPPED)), ["small-messages"],
        "global_sum", 3, 0.3, ["called from norm (norm.c:50)", "several values into one call"]),
    "a broadcast": (
        job_of(call("MPI_Bcast", 3, 100, 32 * MIB), second=[call("MPI_Bcast", 3, 100)]),
        ["large-messages"], "halo", 20, 0.3, ["100 exchanges of 32.0 MiB", "only the part"]),
    "barriers": (
        job_of(call("MPI_Barrier", 3, MILLION)), ["small-messages"], "halo", 20, 0.3,
        ["Remove the barriers"]),
    "puts": (
        job_of(call("MPI_Put", 0.5, MILLION, 8), call("MPI_Win_flush", 2.5, MILLION, at=WAITALL)),
        ["small-messages"], "halo", 20, 0.3, ["MPI_Win_flush", "whole blocks"]),
    "gets": (
        job_of(call("MPI_Get", 0.5, MILLION, 12, sends=False),
               call("MPI_Win_unlock", 2.5, MILLION)),
        ["small-messages"], "halo", 20, 0.3, ["1,000,000 transfers of at least 8 B", "MPI_Get"]),
    "one rank only sends": (
        job_of(call("MPI_Send", 3, 2 * MILLION, 8),
               second=[call("MPI_Recv", 3, 2 * MILLION, at=DUMP)]),
        ["small-messages"], "halo", 20, 0.3, ["1,000,000 messages"]),
    "both sizes": (
        job_of(call("MPI_Sendrecv", 2.5, MILLION, 8), call("MPI_Alltoall", 4, 100, 64 * MIB, DUMP)),
        ["large-messages", "small-messages"], "dump", 9, 0.4, ["MPI_Alltoall"]),
    "small on a busy machine": (
        job_of(call("MPI_Sendrecv", 6, 8 * MILLION, 8), no_core=0.5), ["small-messages"], "halo",
        20, 0.5, ["On free cores that takes 2.01 s or more, or ~50% of the time"]),
    "medium": (
        job_of(call("MPI_Sendrecv", 4, 200000, 32768)), ["communication"], "halo", 20, 0.4,
        ["Most of it is the transfer"]),
    "few messages, long polls": (
        job_of(call("MPI_Isend", 0.001, 100, 8), call("MPI_Iprobe", 5, 9 * MILLION, at=WAITALL)),
        ["communication"], "halo", 31, 0.5, ["polling, in 9,000,000 calls"]),
    "few messages, long calls": (
        job_of(call("MPI_Allreduce", 5, 100, 8)), ["communication"], "halo", 20, 0.5,
        ["too few and too small"]),
    "a long fence": (
        job_of(call("MPI_Put", 0.01, 100000, 8), call("MPI_Win_fence", 4, 100, at=WAITALL)),
        ["communication"], "halo", 31, 0.4, []),
    "small, or held up by the machine": (
        job_of(call("MPI_Sendrecv", 5, MILLION, 8), no_core=0.4), ["not-judged"], None, None, None,
        []),
    "more waiting than a busy machine explains": (
        job_of(call("MPI_Allreduce", 5.5, 100, 8), no_core=0.08), ["not-judged"], None, None, None,
        []),
}

NEAR_MISSES = {
    "some small": job_of(call("MPI_Sendrecv", 1.8, MILLION, 8)),
    "some large": job_of(call("MPI_Sendrecv", 1.8, 50, 64 * MIB)),
    "few small, and slow": job_of(call("MPI_Sendrecv", 3, 1000, 8)),
    "few large, and slow": job_of(call("MPI_Sendrecv", 3, 10, MIB)),
    "a file": job_of(call("MPI_File_write", 3, 100, 64 * MIB)),
    "a slow start": job_of(call("MPI_Init", 4), call("MPI_Sendrecv", 1, MILLION, 8)),
    "held up by the machine": job_of(call("MPI_Sendrecv", 6, 200, 80000), no_core=0.4),
}


@pytest.mark.parametrize("case", FOUND)
def test_found(work, case):
    plant, codes, function, line, share, words = FOUND[case]
    document = report(work, plant)
    found, text = of_mpi(document), text_of(work)
    assert [each["code"] for each in found] == codes
    assert (found[0]["function"], found[0]["line"]) == (function, line)
    assert found[0]["cost_share"] == (share and pytest.approx(share, abs=0.01))
    assert [each for each in words if each not in text] == []
    assert "send fewer and larger" not in text
    assert ("--view mpi" in document["next"]) == bool(share and document["findings"][0] is found[0])


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_near_miss(work, case):
    assert [each["code"] for each in of_mpi(report(work, NEAR_MISSES[case]))] == []


def test_one_rank_has_the_finding_too(work):
    document = report(work, FOUND["small"][0], "--rank", 1)
    assert [each["code"] for each in document["findings"]] == ["small-messages"]
    assert document["next"] == "assay report --view mpi --rank 1 rec"


def played(extra, messages):
    """The ranks take turns at being late for a reduction of 1 us. Each that the world plays stands
    for `messages`."""
    def plant(job):
        world = World(job, 2)
        for step in range(200):
            world.step([step % 2], work=10 * MS, extra=extra)
            world.collective(transfer=messages * US)
        for rank in world.ranks:
            for metric, each in [(MPI_CALLS, 1), (MPI_MESSAGES, 1), (MPI_BYTES, 8)]:
                rank.file.flush(0, rank.now, metric,
                                {(MAIN, EXCHANGE, Call("MPI_Allreduce")): 200 * messages * each})
        world.finish()
    return plant


@pytest.mark.parametrize("extra, messages, codes, share", [
    (4 * MS, 3000, ["small-messages"], 5 / 17), (20 * MS, 1, ["late-rank"], 1 / 3),
    (20 * MS, 4000, ["late-rank"], 10 / 34),
    (20 * MS, 20000, ["small-messages", "late-rank"], 20 / 50)])
def test_short_waits_belong_to_the_messages_and_long_ones_do_not(work, extra, messages, codes,
                                                                 share):
    document = report(work, played(extra, messages))
    found = [each for each in document["findings"] if each["code"] != "hot-spot"]
    assert [each["code"] for each in found] == codes
    assert found[0]["cost_share"] == pytest.approx(share, abs=0.02)
    assert document["next"] == "assay report --view mpi rec"


def factors(figures):
    return pytest.approx([figures[key] for key in ("parallel", "load_balance", "communication")],
                         abs=0.002)


def uneven(job):
    """From 1 s to 9 s the ranks are in MPI for 2 s and 4 s, the second only after 5 s. The samples
    are wrong about that."""
    for rank, (seconds, begin) in enumerate([(2, 1), (4, 5)]):
        file = join(job, rank, init=1, finalize=9)
        call("MPI_Init", 1, at=(MAIN,))(file, 0, 1)
        call("MPI_Allreduce", seconds, 10, 8)(file, begin, 9)
        call("MPI_Finalize", 1, at=(MAIN,))(file, 9, WALL)
        spend(file, {**spread(7), (*HALO, library("MPI_Allreduce", LIBMPI)): 3})


@pytest.mark.parametrize("flags, expected", [
    ([], [5 / 8, 5 / 6, 6 / 8]), (["--rank", 1], [0.5, 1, 0.5]),
    (["--time", "0:5s"], [3.5 / 4, 3.5 / 4, 1]), (["--time", "5s:10s"], [1.5 / 4, 0.5, 3 / 4])])
def test_efficiency_of_ranks(work, flags, expected):
    efficiency = report(work, uneven, *flags)["efficiency"]
    assert factors(efficiency) == expected
    assert (efficiency["estimated"], efficiency["mpi"], efficiency["no_core_share"]) == (
        False, None, None)


def test_the_ranks_view_has_the_counted_times(work):
    view = report(work, uneven, view="ranks")
    assert [[round(row[key] / MS) for key in ("compute_ns", "mpi_ns", "mpi_setup_ns", "busy_ns")]
            for row in view["rows"]] == [[6000, 2000, 2000, 6000], [4000, 4000, 2000, 4000]]
    first = view["mpi_calls"][0]
    assert (first["call"], first["line"], first["min_ns"], first["max_ns"]) == (
        "MPI_Allreduce", 20, 2 * S, 4 * S)
    assert view["balance"]["mpi_share"] == pytest.approx(3 / 8)
    assert "Efficiency 62% = load balance 83% x communication 75% " in text_of(work)


def test_the_hooks_own_time_is_neither_work_nor_mpi(work):
    def plant(job):
        for rank in range(2):
            file = join(job, rank)
            call("MPI_Barrier", 2)(file, 0, WALL)
            spend(file, {**spread(5), (*HALO, "[assay]"): 1,
                         (*HALO, library("malloc"), "[assay]"): 1,
                         (*HALO, library("mpi_barrier_", LIBMPI), "[assay]"): 1,
                         (*HALO, library("MPI_Barrier", LIBMPI)): 2})
    summary = report(work, plant)
    assert factors(summary["efficiency"]) == [0.75, 1, 0.75]
    assert summary["balance"]["mpi_share"] == pytest.approx(0.25, abs=0.002)


def test_samples_count_where_calls_bypass_the_hooks(work):
    def plant(job):
        for rank in range(2):
            file = join(job, rank)
            call("MPI_Barrier", 0.1)(file, 0, WALL)
            spend(file, {**spread(6), (*HALO, library("MPI_Recv", LIBMPI)): 4})
    efficiency = report(work, plant)["efficiency"]
    assert (factors(efficiency), efficiency["estimated"]) == ([0.6, 1, 0.6], True)


def hybrid(job, workers=({},)):
    """The leads are in MPI for 2 s and 4 s, and wait for 1 s. The other threads work for 3 s."""
    opener, body = (MAIN, own("sweep", 12)), code(("sweep [omp region sweep.c:12]", "/s.c", 14))
    wait = library("gomp_barrier_wait", LIBGOMP)
    for rank, seconds in enumerate([2, 4]):
        file, entry = join(job, rank), (*opener, library("GOMP_parallel", LIBGOMP))
        call("MPI_Allreduce", seconds, 10, 8)(file, 0, WALL)
        spend(file, {**spread(WALL - seconds - 1, *entry, body), (*entry, wait): 1,
                     (*HALO, library("MPI_Allreduce", LIBMPI)): seconds})
        for id, life in enumerate(workers, 2):
            file.add(thread={"id": id, "image": 1, "tid": 100 + id, **life})
            spend(file, {**spread(3, *opener, "[team]", body), (*opener, "[team]", wait): 7},
                  thread=id)


def test_efficiency_of_ranks_with_threads(work):
    efficiency = report(work, hybrid)["efficiency"]
    assert factors(efficiency) == [0.45, 4.5 / 7, 0.7]
    assert factors(efficiency["mpi"]) == [0.7, 7 / 8, 0.8]
    assert factors(efficiency["openmp"]) == [4.5 / 7, 4.5 / 7 * 8 / 7, 7 / 8]
    assert "~45% = load balance 64% x communication 70% = MPI 70% x OpenMP 64%" in text_of(work)


@pytest.mark.parametrize("plant, expected", [
    (team(9, 6), [0.75, 7.5 / 9, 0.9]), (team(6, 6, alone=4), [0.8, 0.8, 1]),
    (talking(6), [0.4, 1, 0.4]), (ranks(4), [0.8, 0.8, 1])])
def test_efficiency_from_samples(work, plant, expected):
    efficiency = report(work, plant)["efficiency"]
    assert (factors(efficiency), efficiency["estimated"]) == (expected, True)


def test_a_lack_of_cores_is_remarked(work):
    efficiency = report(work, NEAR_MISSES["held up by the machine"])["efficiency"]
    assert efficiency["no_core_share"] == pytest.approx(0.4, abs=0.01)
    assert "communication 40%, with too few free cores" in text_of(work)


@pytest.mark.parametrize("plant, flags, reason", [
    (uneven, ["--focus", "halo"], "filters"), (uneven, ["--time", "0:500ms"], "range of time"),
    (ranks(4, count=3), [], "ranks are missing"),
    (lambda job: hybrid(job, [{"end_ns": 4 * S}, {"start_ns": 5 * S}]), [], "not one team")])
def test_efficiency_is_withheld(work, plant, flags, reason):
    efficiency = report(work, plant, *flags)["efficiency"]
    assert efficiency["parallel"] is None and reason in efficiency["not_measured"]


def test_a_serial_program_has_no_efficiency(work):
    assert report(work, serial(spread(WALL)))["efficiency"] is None
    assert "Efficiency" not in text_of(work)
