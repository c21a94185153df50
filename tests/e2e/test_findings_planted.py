"""Each rule on both sides of its thresholds, in recordings whose every figure is planted."""
import pytest
from planted import (ALLOCATED, APP, CPU, HEAP_LIVE, HOSTILE, LIBC, MAIN, MIB, MS, S, Enum, Job,
                     code, exited, signalled)

RESIDENT, UNTOUCHED, WAITS = 9, 10, 12
LIBMPI = {"path": "/opt/gone/libmpi.so.40", "build_id": "dd03" * 10}
LIBGOMP = {"path": "/opt/gone/libgomp.so.1", "build_id": "ee04" * 10}
LIBCRAYMP = {"path": "/opt/gone/libcraymp.so.1", "build_id": "ef09" * 10}
LIBBLAS = {"path": "/usr/lib/libblas.so.3", "build_id": "ff05" * 10}
LIBGFORTRAN = {"path": "/opt/gone/libgfortran.so.5", "build_id": "ab06" * 10}
WHEEL = {"path": "/opt/gone/site-packages/fft.so", "build_id": "ac07" * 10}
TOOL = {"path": "/usr/libexec/gone/tool", "build_id": "ae10" * 10}
LIBJVM = {"path": "/opt/gone/libjvm.so", "build_id": "ad08" * 10}
WALL = 10


def own(name, line=7):
    return code((name, f"/src/{name}.c", line))


def library(name, module=LIBC):
    return code((name, None, 0), module=module)


def spread(seconds, *callers):
    """Work in which no function stands out."""
    return {(*(callers or [MAIN]), own(name)): seconds / 3 for name in ("kick", "drift", "sort")}


def spend(file, cpu, waits=None, thread=1, begin=0, end=WALL):
    """Both are {stack: seconds}."""
    file.flush(int(begin * S), int(end * S), CPU,
               {stack: round(seconds * 250) for stack, seconds in cpu.items()}, thread=thread)
    if waits:
        file.flush(int(begin * S), int(end * S), WAITS,
                   {stack: int(seconds * S) for stack, seconds in waits.items()}, thread=thread)


def start(job, threads=1, born=0, **run):
    file = job.collector(**{"cpus": 8, **run})
    file.program()
    for id in range(2, threads + 1):
        file.add(thread={"id": id, "image": 1, "tid": 100 + id, "start_ns": born * S})
    return file


def hold(file, second, mib):
    file.add(resources={"time_ns": int(second * S), "tree": {"memory": int(mib * MIB)}})


def serial(cpu, waits=None, **run):
    def plant(job):
        spend(start(job, **run), cpu, waits)
    return plant


def with_part(seconds, *stack):
    return serial({(MAIN, *stack): seconds, **spread(WALL - seconds)})


def blocked(seconds, *stack):
    return serial(spread(WALL - seconds), {(MAIN, *stack): seconds})


def ranks(extra, no_core=0, count=2):
    """Rank 0 has `extra` seconds more work, or waits for a core, while rank 1 waits for it."""
    def plant(job):
        late = extra + no_core
        spend(start(job, rank=0, rank_count=count),
              {**spread(WALL - late), (MAIN, own("refine")): extra},
              {(MAIN, own("kick"), "[no core]"): no_core})
        second = start(job, threads=2, rank=1, rank_count=count)
        spend(second, {**spread(WALL - late), (MAIN, library("MPI_Barrier", LIBMPI)): late})
        spend(second, {(library("progress", LIBMPI),): 0.004},
              {(library("read"), "[I/O]"): WALL}, thread=2)
    return plant


def threads(count, cpu, cores, wait=None, **run):
    """Each thread computes for `cpu` seconds, and waits for the rest of the run."""
    def plant(job):
        file = start(job, threads=count, cpus=cores, **run)
        for thread in range(1, count + 1):
            spend(file, spread(cpu), {(MAIN, *(wait or ["[no core]"])): WALL - cpu}, thread)
    return plant


def crowded_host(count, cpu, cores, cpu_list=lambda rank: None):
    def plant(job):
        for rank in range(count):
            threads(1, cpu, cores, rank=rank, rank_count=count, cpu_list=cpu_list(rank))(job)
    return plant


def under_quota(cores, cpu, throttled, wait=None):
    def plant(job):
        threads(2, cpu, 8, wait, cpu_quota=int(cores * S))(job)
        job.files[0].end(WALL * S, throttled_ns=throttled and int(throttled * S))
    return plant


def team(first, second, alone=0, no_core=0, cores=2, blocks=(0, 0)):
    """Two threads' work in one region, after the first has worked alone. Each may also run a block
    of its own there."""
    def plant(job):
        file, opener = start(job, threads=2, cpus=cores), (MAIN, own("sweep", 12))
        body = code(("sweep [omp region sweep.c:12]", "/src/sweep.c", 14))
        entries = [(library("GOMP_parallel", LIBGOMP),),
                   ("[team]", library("gomp_thread_start", LIBGOMP))]
        for thread, (work, entry) in enumerate(zip((first, second), entries), 1):
            cpu = spread(work, *opener, *entry, body)
            cpu[(*opener, *entry, library("gomp_barrier_wait", LIBGOMP))] = (
                WALL - alone - no_core - work - blocks[thread - 1])
            block = code(("sweep [omp region sweep.c:12]", "/src/sweep.c", 20 + thread))
            cpu[(*opener, *entry, block, own("kick"))] = blocks[thread - 1]
            if thread == 1:
                cpu[(MAIN, own("read_mesh"))] = alone
            spend(file, cpu, {(*opener, "[no core]"): no_core}, thread)
    return plant


def barrier_after(seconds, wait):
    """Both threads spend `seconds` on line 21 and `wait` at its barrier, and share the rest."""
    def plant(job):
        file, opener = start(job, threads=2, cpus=2), (MAIN, own("sweep", 12))
        for thread, entry in enumerate([library("GOMP_parallel", LIBGOMP), "[team]"], 1):
            def at(line):
                return (*opener, entry,
                        code(("sweep [omp region sweep.c:12]", "/src/sweep.c", line)))
            spend(file, {**spread(WALL - seconds - wait, *at(25)), (*at(21), own("cut")): seconds,
                         (*at(20), library("GOMP_barrier", LIBGOMP)): wait}, thread=thread)
    return plant


def in_lines(*threads, barrier=20):
    """Each thread has {line: seconds} in a region's body, and waits at one barrier for the rest."""
    def plant(job):
        file, opener = start(job, threads=2, cpus=2), (MAIN, own("sweep", 12))
        for thread, entry in enumerate([library("GOMP_parallel", LIBGOMP), "[team]"]):
            def at(line):
                return (*opener, entry,
                        code(("sweep [omp region sweep.c:12]", "/src/sweep.c", line)))
            cpu = {(*at(line), own(f"line{line}")): seconds
                   for line, seconds in threads[thread].items()}
            cpu[(*at(barrier), library("GOMP_barrier", LIBGOMP))] = WALL - sum(cpu.values())
            spend(file, cpu, thread=thread + 1)
    return plant


def unseen_region(first, second, alone=0):
    """As team(), in a runtime whose workers' stacks start at their thread."""
    def plant(job):
        file = start(job, threads=2, cpus=2)
        body = code(("sweep [omp region sweep.c:12]", "/src/sweep.c", 14))
        entry = library("_cray$mt_execute_parallel", LIBCRAYMP)
        for thread, (root, work) in enumerate([(MAIN, first), (library("start_thread"), second)]):
            serial = 0 if thread else alone
            barrier = (root, entry, library("_cray$mt_barrier", LIBCRAYMP))
            spend(file, {**spread(work, root, entry, body), (root, own("read_mesh")): serial,
                         barrier: WALL - work - serial}, thread=thread + 1)
    return plant


def turns_at_a_mutex(job):
    """The mutex is unfair, so one thread has ended before the other gets it."""
    file = start(job, cpus=2)
    file.add(thread={"id": 2, "image": 1, "tid": 102, "start_ns": 0, "end_ns": WALL // 2 * S})
    spend(file, spread(WALL / 2), {(MAIN, *LOCK): WALL / 2})
    spend(file, spread(WALL / 2), thread=2)


def late_workers(born, asleep=0, steps=("read_mesh",)):
    def plant(job):
        file = start(job, threads=4, born=born, cpus=4)
        alone = {(MAIN, own(step)): (born - asleep) / len(steps) for step in steps}
        spend(file, {**alone, **spread(WALL - born)},
              {(MAIN, library("sleep"), "[sleep]"): asleep})
        for thread in (2, 3, 4):
            spend(file, spread(WALL - born), thread=thread)
    return plant


def growing(base, gain, ending=None, cpu=None, waits=None, site=(MAIN, own("track"), own("keep"))):
    """`cpu` gives the stacks of each second."""
    def plant(job):
        file = start(job)
        for second in range(WALL):
            spend(file, cpu(second) if cpu else spread(1), waits, begin=second, end=second + 1)
            grown = gain * (second + 1) / WALL
            file.flush(second * S, (second + 1) * S, HEAP_LIVE, {site: int(grown * MIB)})
            hold(file, second + 1, base + grown)
        file.end(WALL * S, ending)
    return plant


def one_after_another(count):
    """Each process grows for all of its life, and ends well."""
    def plant(job):
        file, life = start(job), WALL * S // count
        spend(file, spread(WALL))
        hold(file, 1, 100)
        for id in range(2, count + 2):
            born = (id - 2) * life
            file.program(id, 100 + id, start_ns=born, end_ns=born + life, ending=exited(0))
            for step in range(10):
                file.flush(born + step * life // 10, born + (step + 1) * life // 10, HEAP_LIVE,
                           {(MAIN, own("keep")): (step + 1) * 8 * MIB}, thread=id)
    return plant


def talking(seconds, no_core=0):
    def plant(job):
        for rank in range(2):
            spend(start(job, rank=rank, rank_count=2),
                  {**spread(WALL - seconds - no_core),
                   (MAIN, own("halo"), library("MPI_Wait", LIBMPI)): seconds},
                  {(MAIN, own("kick"), "[no core]"): no_core})
    return plant


def in_track(since):
    return lambda second: spread(1, MAIN, own("track")) if second >= since else spread(1)


def throwing(exception):
    def plant(job):
        growing(0, 4000, signalled(6), in_track(0))(job)
        file = job.files[0]
        end = file.records.pop()
        file.add(crash={"time_ns": WALL * S, "thread": 1, "signal": 6, "exception": exception,
                        "stack": file.stack((MAIN, own("track")))})
        file.program(ending=signalled(6), end_ns=WALL * S)
        file.add(**end)
    return plant


def limited(mib, count=1, source="cgroup", **end):
    def plant(job):
        for rank in range(count):
            file = start(job, memory_limit=1000 * MIB, memory_limit_source=source, rank=rank,
                         rank_count=count)
            spend(file, spread(WALL))
            hold(file, 1, mib)
            scan(file, RESIDENT, {(MAIN, own("mesh"), library("malloc")): mib}, mib)
            file.end(WALL * S, **end)
    return plant


def scan(file, metric, sizes, mib):
    ((stack, size),) = sizes.items()
    file.add(scan={"time_ns": S, "memory": mib * MIB, "values": [
        {"metric": id, "thread": 1, "stack_steps": file.stack(stack), "values": value * MIB}
        for id, value in {RESIDENT: mib, metric: size}.items()]})


def reserving(mib, *stack, ending=None):
    def plant(job):
        file = start(job)
        spend(file, spread(WALL))
        hold(file, 1, 500)
        scan(file, UNTOUCHED, {(MAIN, own("pool"), *stack): mib}, 500)
        file.end(WALL * S, ending)
    return plant


def crashing(suspected=False):
    def plant(job):
        file = start(job)
        spend(file, spread(WALL))
        file.add(crash={"time_ns": WALL * S, "thread": 1, "signal": 11, "is_suspected": suspected,
                        "stack": file.stack((MAIN, own("store"), library("memcpy")))})
        file.program(ending=exited(0) if suspected else signalled(11), end_ns=WALL * S)
    return plant


def summary(work, plant, *flags):
    job = Job(work.path / "rec")
    plant(job)
    for file in job.files:
        if "end" not in file.records[-1]:
            file.end(WALL * S)
    job.write()
    return work.report("summary", *flags)["findings"]


LOCK = (own("tally"), library("pthread_mutex_lock"), "[lock]")
IDLE = (own("take_task"), library("pthread_cond_wait"), "[lock]")
NAP = (library("nanosleep"), "[sleep]")
STREAM = {(MAIN, own("dump"), library("std::ostream::_M_insert"), library("vsnprintf")): 3}
KILLED = signalled(9)

# The codes, and the first one's function and share.
FOUND = {
    "hot spot": (with_part(6, own("pair"), library("exp")), ["hot-spot"], "pair", 0.6),
    "hot library": (with_part(6, own("solve"), library("dgemm_", LIBBLAS)), ["hot-spot"], "solve",
                    0.6),
    "allocation": (with_part(3, own("step"), library("malloc"), library("_int_malloc")),
                   ["allocation"], "step", 0.3),
    "formatting": (with_part(6, own("dump"), library("_gfortran_st_write")), ["io"], "dump", 0.6),
    "stripped Fortran": (with_part(3, own("dump"), library("libgfortran.so.5+0x10", LIBGFORTRAN),
                                   library("snprintf")), ["io"], "dump", 0.3),
    "file stream": (serial({**STREAM, (MAIN, own("dump"), library("write")): 0.1, **spread(6.9)}),
                    ["io"], "dump", 0.31),
    "disk": (blocked(3, own("save"), library("fsync"), "[I/O]"), ["io"], "save", 0.3),
    "MPI-IO": (with_part(3, own("save"), library("PMPI_File_write_all", LIBMPI)), ["io"], "save",
               0.3),
    "ranks": (ranks(4), ["rank-imbalance"], "refine", 0.2),
    "messages": (talking(6), ["communication"], "halo", 0.6),
    "many messages on a busy machine": (talking(7, no_core=1), ["communication"], "halo", 0.7),
    "messages on a busy machine": (talking(4, no_core=1.5), ["not-judged"], None, None),
    "MPI without other ranks": (with_part(6, own("halo"), library("MPI_Wait", LIBMPI)),
                                ["not-judged"], None, None),
    "region on a busy machine": (team(3, 3, no_core=4), ["no-core", "not-judged"], None, 0.4),
    "a region with hardly any work": (team(0.048, 0.024, no_core=4), ["no-core", "not-judged"],
                                      None, 0.4),
    "nothing measured": (lambda job: start(job, cpu_period_ns=None, heap_mode=Enum("HEAP_OFF")),
                         ["not-judged"], None, None),
    "a rank on a busy core": (ranks(0, no_core=4), ["no-core"], None, 0.2),
    "busy machine": (threads(2, 3, cores=2), ["no-core"], None, 0.7),
    "bound ranks on a busy machine": (crowded_host(2, 5, 1, str), ["no-core"], None, 0.5),
    "ranks bound to unknown cores": (crowded_host(2, 5, 1), ["no-core"], None, 0.5),
    "ranks on their own sockets": (crowded_host(4, 7, cores=2), ["no-core"], None, 0.3),
    "ranks bound to one core": (crowded_host(2, 5, 1, lambda rank: "3"), ["too-many-threads"],
                                None, 0.5),
    "quota": (under_quota(0.5, 2.5, throttled=15), ["cpu-quota"], None, 0.75),
    "quota without a count": (under_quota(0.5, 2.5, throttled=None), ["cpu-quota"], None, 0.75),
    "busy machine under a wide quota": (under_quota(4, 2.5, throttled=0), ["no-core"], None, 0.75),
    "single": (team(5, 5, blocks=(5, 0)), ["serial-phase"], "kick", 0.25),
    "single in a worker": (team(5, 5, blocks=(0, 5)), ["serial-phase"], "kick", 0.25),
    "single in turn": (barrier_after(3, wait=3), ["serial-phase"], "cut", 0.3),
    "single of several lines": (in_lines(*[{21: 1.6, 22: 0.8, 23: 0.6, 27: 4}] * 2),
                                ["serial-phase"], "line21", 0.3),
    "single that ends at its barrier": (in_lines(*[{14: 4, 18: 1.8, 19: 1.2}] * 2),
                                        ["serial-phase"], "line18", 0.3),
    "single in uneven turns": (in_lines({21: 2.8, 22: 1.4, 27: 4}, {21: 1.2, 22: 0.6, 27: 4}),
                               ["serial-phase"], "line21", 0.3),
    "loop whose first lines fit the wait": (in_lines(*[{21: 1.6, 22: 1.4, 23: 4}] * 2),
                                            ["openmp-imbalance"], "sweep", 0.3),
    "uneven loop with a gap": (in_lines({21: 2, 22: 1.3, 25: 3.4, 26: 3.3},
                                        {21: 1, 22: 0.7, 25: 1.7, 26: 1.6}),
                               ["openmp-imbalance"], "sweep", 0.25),
    "uneven region that was not seen": (unseen_region(10, 3), ["not-judged"], None, None),
    "before a region that was not seen": (unseen_region(6, 6, alone=4), ["serial-phase"],
                                          "read_mesh", 0.2),
    "loop that is uneven in turn": (barrier_after(3.6, wait=2.6), ["openmp-imbalance"], "sweep",
                                    0.26),
    "idle pool": (threads(4, 2.5, cores=4, wait=IDLE), ["idle-cores"], None, 0.75),
    "growth in a child": (one_after_another(1), ["growth"], "keep", 0.8),
    "missing ranks": (ranks(0, count=4), ["missing-ranks"], None, None),
    "uneven region": (team(10, 5), ["openmp-imbalance"], "sweep", 0.25),
    "even region that waits": (team(6, 6), ["openmp-imbalance"], "sweep", 0.4),
    "before a region": (team(6, 6, alone=4), ["serial-phase"], "read_mesh", 0.2),
    "before threads": (late_workers(4), ["serial-phase"], "read_mesh", 0.3),
    "threads": (threads(8, 2.5, cores=2), ["too-many-threads"], None, 0.75),
    "ranks on a host": (crowded_host(4, 5, cores=2), ["too-many-threads"], None, 0.5),
    "few threads": (threads(4, 10, cores=32), ["idle-cores"], None, 0.875),
    "one lock": (threads(4, 2.5, cores=4, wait=LOCK), ["idle-cores"], "tally", 0.75),
    "unfair lock": (turns_at_a_mutex, ["idle-cores"], "tally", 0.5),
    "growth": (growing(300, 100), ["growth"], "keep", 0.25),
    "slow leak, killed": (growing(0, 400, KILLED, in_track(0)), ["stopped", "growth"], None, 1),
    "growth in a call that ends": (growing(0, 4000, None, in_track(0)), ["growth"], "keep", 1),
    "growth among other calls": (growing(0, 4000, KILLED), ["stopped", "growth"], None, 1),
    "fast runaway": (growing(0, 4000, KILLED, in_track(0)), ["runaway"], "track", 1),
    "late runaway": (growing(0, 400, KILLED, in_track(6)), ["runaway"], "track", 1),
    "runaway that throws": (throwing("std::bad_alloc"), ["crash", "runaway"], "track", 1),
    "another exception": (throwing("std::runtime_error"), ["crash", "growth"], "track", 1),
    "runaway on a crowded machine": (
        growing(0, 4000, KILLED, lambda second: spread(0.024, MAIN, own("track")),
                {(MAIN, own("track"), "[no core]"): 0.976}),
        ["runaway", "few-samples"], "track", 1),
    "runaway that is slow for want of a core": (
        growing(0, 400, KILLED, lambda second: spread(0.25, MAIN, own("track")),
                {(MAIN, own("track"), "[no core]"): 0.75}),
        ["runaway"], "track", 1),
    "near the limit": (limited(950), ["memory-limit"], "mesh", 0.95),
    "ranks near the limit": (limited(475, count=2), ["memory-limit"], "mesh", 0.95),
    "out of memory": (limited(700, ending=KILLED, out_of_memory_kills=1), ["memory-limit"], "mesh",
                      1),
    "killed for another reason": (limited(700, ending=KILLED, out_of_memory_kills=0),
                                  ["stopped"], None, 1),
    "untouched": (reserving(1500), ["untouched"], "pool", 0.75),
    "crash": (crashing(), ["crash"], "store", 1),
    "few samples": (serial({(MAIN, own("pair")): 0.36}), ["few-samples"], None, None),
    "no lines": (with_part(3, "bare"), ["no-debug-info"], "bare", None),
    "cut stacks": (serial({("[cut]", own("kernel")): 1, **spread(9)}), ["cut-stacks"], "kernel",
                   None),
}

NEAR_MISSES = {
    "serial on many cores": serial(spread(WALL), cpus=128),
    "warm spot": with_part(4.5, own("pair")),
    "some allocation": with_part(1.5, own("step"), library("malloc")),
    "our own hooks": with_part(3, own("step"), library("malloc"), "[assay]"),
    "a function of the user's named write": with_part(3, own("write")),
    "string stream": serial({**STREAM, **spread(7)}),
    "some I/O": blocked(1.5, own("save"), library("fsync"), "[I/O]"),
    "meant to sleep": blocked(9, library("nanosleep"), "[sleep]"),
    "waits for events": blocked(9, library("epoll_wait"), "[I/O]"),
    "nearly even ranks": ranks(1.5),
    "some messages": talking(3),
    "some MPI without other ranks": with_part(3, own("halo"), library("MPI_Wait", LIBMPI)),
    "a slightly busy machine": threads(2, 8.5, cores=2),
    "a quota that is seldom met": under_quota(2, 9.5, throttled=1),
    "a quota that others use up": under_quota(4, 1, throttled=30, wait=NAP),
    "sections": team(8, 8, blocks=(2, 1.8)),
    "a build": one_after_another(4),
    "a Python package without lines": with_part(3, library("fft", WHEEL)),
    "nearly even region that was not seen": unseen_region(10, 8.5),
    "nearly even region": team(10, 8.5),
    "short serial phase": team(8, 8, alone=2),
    "asleep before threads": late_workers(4, asleep=3),
    "one thread for two hardware threads": threads(4, 10, cores=8),
    "threads meant to sleep": threads(4, 2.5, cores=4, wait=[library("nanosleep"), "[sleep]"]),
    "little contention": threads(4, 8, cores=4, wait=LOCK),
    "little growth": growing(2000, 100),
    "room to the limit": limited(850),
    "a limit for each rank": limited(475, count=2, source="--limit-memory"),
    "a cgroup for each rank": limited(800, count=2),
    "a vector's reserve": reserving(450),
    "MPI's reserve": reserving(1500, library("MPI_Init", LIBMPI)),
    "a fault that was handled": crashing(suspected=True),
    "just enough samples": serial(spread(0.42)),
    "few lines missing": with_part(2, "bare"),
    "few stacks cut": serial({("[cut]", own("kernel")): 0.3, **spread(9.7)}),
}


@pytest.mark.parametrize("case", FOUND)
def test_found(work, case):
    plant, codes, function, share = FOUND[case]
    found = summary(work, plant)
    assert [finding["code"] for finding in found] == codes
    assert found[0]["function"] == function
    assert found[0]["module"] == (function and APP["path"])
    assert found[0]["cost_share"] == (share and pytest.approx(share, abs=0.03))
    text = " ".join(work.assay("report", "rec").stdout.split())
    for finding in found:
        for key in ("title", "evidence", "advice", "command"):
            assert (finding[key] or "") in text


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_near_miss(work, case):
    assert summary(work, NEAR_MISSES[case]) == []


def several(job):
    spend(start(job), {(MAIN, own("step"), library("malloc")): 2.5, (MAIN, own("pair")): 4},
          {(MAIN, own("save"), library("write"), "[I/O]"): 3.5})


def test_losses_come_by_cost_and_before_facts(work):
    found = summary(work, several)
    assert [(each["code"], each["severity"], round(each["cost_ns"] / MS)) for each in found] == [
        ("io", "warning", 3500), ("allocation", "warning", 2500), ("hot-spot", "info", 4000)]
    assert work.assay("report", "rec").stdout.startswith("1. I/O  ")


def test_filters_apply(work):
    (found,) = summary(work, several, "--focus", "step", "--metric", "heap-peak")
    assert (found["code"], found["cost_share"], found["cost_ns"]) == ("allocation", 1, None)
    assert found["command"] == "assay report --view source --metric cpu --focus step rec"
    assert "few-samples" in [each["code"] for each in summary(work, several, "--time", "0:100ms")]
    assert summary(work, ranks(4), "--rank", "0") == []
    assert [each["code"] for each in summary(work, ranks(4), "--rank", "1")] == ["not-judged"]
    assert [each["code"] for each in summary(work, talking(6), "--time", "0:10s")] == [
        "communication"]


@pytest.mark.parametrize("plant, words", [
    (ranks(4), "Balancing would save"), (team(10, 5), "threads wait for"),
    (growing(300, 100), "keeps growing"), (limited(950), "(cgroup)"),
    (reserving(1500), "take no RAM"), (FOUND["few samples"][0], "too few"),
])
def test_nothing_is_said_twice(work, plant, words):
    summary(work, plant)
    assert " ".join(work.assay("report", "rec").stdout.split()).count(words) == 1


@pytest.mark.parametrize("name", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_names_stay_text(work, name):
    (found,) = summary(work, with_part(6, code((name, name, 1))))
    text = work.assay("report", "rec").stdout
    assert text.replace("\n", "").isprintable() and max(map(len, text.splitlines())) <= 100
    assert "6.00 s" in work.run("bash", "-c", found["command"]).stdout


def said(work, plant):
    summary(work, plant)
    return " ".join(work.assay("report", "rec").stdout.split())


def test_brief_processes_are_no_trend(work):
    assert "growing" not in said(work, one_after_another(4))
    assert work.report("flat", "--metric", "growth")["total"] > 200 * MIB


def yielding(job):
    """Rank 1 shares a core with rank 0, and gives it up so fast that MPI_Barrier has no sample."""
    spend(start(job, rank=0, rank_count=2), spread(WALL))
    spend(start(job, rank=1, rank_count=2), {**spread(2), (MAIN, library("MPI_Init", LIBMPI)): 0.1},
          {("[unknown]", "[no core]"): 7.9})


def crowded_phase(job):
    """Four threads share two cores for 4 s of an otherwise idle machine's time."""
    file = start(job, threads=4, cpus=2)
    for thread in range(1, 5):
        spend(file, spread(2), {(MAIN, "[no core]"): 2}, thread)


def with_java(job):
    serial({("[cut]", "[unknown]"): 1, (MAIN, library("gc", LIBJVM)): 1, **spread(8)})(job)


PYTHON_LOCK = (own("_PyEval_EvalFrameDefault"), library("pthread_cond_timedwait"), "[lock]")

# What the summary says, and what it must not.
WORDS = {
    "busy machine": (threads(2, 3, 2), "The job had no core for 70%", "threads had no core"),
    "other work": (threads(2, 3, 2), "while other work ran", "each other"),
    "crowded for a while": (crowded_phase, "for each other or for other work", "work ran"),
    "busy region": (team(3, 3, no_core=4), "threads wait for 30% of their time, but", "stands out"),
    "starved rank": (ranks(0, no_core=4), "Rank 0 is slowest for want of a core", "Balancing"),
    "more work, and starved": (ranks(1.5, no_core=6), "would save about 1.44 s", "want of a core"),
    "not judged": (talking(4, no_core=1.5), "MPI takes 40% of the ranks' time, but", "stands out"),
    "quota": (FOUND["quota"][0], "quota of 0.5 cores. The kernel throttled it for 15.0 s", "srun"),
    "idle pool": (FOUND["idle pool"][0], "wait for work", " lock"),
    "one lock": (FOUND["one lock"][0], "at locks", "wait for work"),
    "Python's lock": (threads(4, 2.5, 4, PYTHON_LOCK), "Python's global lock", "wait for work"),
    "single": (FOUND["single"][0], "mostly in kick", "schedule("),
    "one step": (late_workers(4), "mostly in read_mesh", "single"),
    "three steps": (late_workers(4, steps="abc"), "partly in a ", "mostly"),
    "many steps": (late_workers(4, steps="abcdefghij"), "alone, in many functions", "mostly"),
    "reserve": (reserving(1500), "harmless", "not yet"),
    "killed while filling": (reserving(1500, ending=KILLED), "needs about 1.95 GiB", "harmless"),
    "some lines": (with_part(3, "bare"), "A part of app has no debug", "-g"),
    "no lines": (serial({("main", name): 3 for name in "abc"}), "Build it with -g", "A part"),
    "other JIT": (serial({("[cut]", "[unknown]"): 1, **spread(9)}), "keep frame pointers", "java"),
    "Java": (with_java, "java -XX:+PreserveFramePointer", "-fasynchronous"),
    "Python's loop": (with_part(6, own("_PyEval_EvalFrameDefault")), "compiled code", "-O2"),
}


@pytest.mark.parametrize("case", WORDS)
def test_words_fit_the_cause(work, case):
    plant, right, wrong = WORDS[case]
    text = said(work, plant)
    assert right in text and wrong not in text


@pytest.mark.parametrize("callers, ending, severity", [
    ([], None, "info"), ([], KILLED, "warning"), ([MAIN], None, "warning"),
    ([library("_PyEval_EvalFrameDefault", TOOL)], None, "warning"),
], ids=["finished", "killed", "called by the user", "running a script"])
def test_growth_of_installed_code(work, callers, ending, severity):
    plant = growing(300, 100, ending, site=(*callers, library("parse", TOOL)))
    (found,) = [each for each in summary(work, plant) if each["code"] == "growth"]
    assert found["severity"] == severity
    is_warning = severity == "warning"
    assert ("another hour" in found["evidence"]) == ("free or" in found["advice"]) == is_warning


def test_yielding_is_time_in_mpi(work):
    assert "rank 1 waits in MPI for rank 0" in said(work, yielding)
    row = work.report("ranks")["rows"][1]
    assert (row["mpi_ns"], row["no_core_ns"]) == (7900 * MS, 0)


@pytest.mark.parametrize("other, codes", [(serial(spread(WALL), rank=0, rank_count=1), []),
                                          (ranks(8), ["rank-imbalance"])])
def test_runs_are_compared_only_if_they_have_the_same_ranks(work, other, codes):
    job = Job(work.path / "other")
    other(job)
    for file in job.files:
        file.end(WALL * S)
    job.write()
    assert [each["code"] for each in summary(work, ranks(0), "other")] == codes
    view = work.report("ranks", "other")
    assert bool(view["balance"]) == bool(view["functions"]) == bool(codes)
    assert ("separate-runs" in [note["code"] for note in view["notes"]]) != bool(codes)


def test_nameless_functions_show_their_callers(work):
    kernel, helper = (library(f"libblas.so.3+0x{offset}", LIBBLAS) for offset in (10, 20))
    multiply = (MAIN, library("dgemm_", LIBBLAS))
    text = said(work, serial({
        (*multiply, helper, kernel): 4, (MAIN, kernel): 1, (*multiply, helper): 1,
        (MAIN, helper): 1, (MAIN, library("PMPI_Recv", LIBMPI), library("progress", LIBMPI),
                            library("libmpi.so.40+0x30", LIBMPI)): 3}))
    assert "+0x10, under dgemm_ " in text and "+0x30, under MPI_Recv " in text
    assert "+0x20, under" not in text
    assert "70.0% of the cost is in installed code without symbols, above all in libblas" in text


@pytest.mark.parametrize("peak, is_said", [(60, True), (100, False)])
def test_ram_above_the_peak_is_explained(work, peak, is_said):
    def plant(job):
        file = start(job)
        file.program(2, 102)
        hold(file, 1, peak)
        file.add(scan={"time_ns": S, "memory": peak * MIB, "values": [
            {"metric": RESIDENT, "thread": thread, "stack_steps": file.stack(("[file-backed]",)),
             "values": 50 * MIB} for thread in (1, 2)]})
    assert ("shared pages counted in each process" in said(work, plant)) == is_said


def test_nameless_function_of_several_mpi_calls(work):
    poll = library("libmpi.so.40+0x30", LIBMPI)
    calls = {(MAIN, library(name, LIBMPI), poll): 3 for name in ("MPI_Recv", "MPI_Wait")}
    assert "+0x30, under MPI " in said(work, serial(calls))


@pytest.mark.parametrize("seconds, is_said", [(8, True), (2, False)])
def test_python_has_no_frames_of_its_own(work, seconds, is_said):
    text = said(work, with_part(seconds, own("_PyEval_EvalFrameDefault"),
                                own("PyObject_Vectorcall"), library("fft.so+0x10", WHEEL)))
    assert ("not the script's functions" in text) == is_said and ", under" not in text


@pytest.mark.parametrize("wrapper, site", [(library("fftw_malloc_plain", LIBBLAS), "plan"),
                                           (own("xmalloc"), "xmalloc")])
def test_site_is_past_a_librarys_malloc(work, wrapper, site):
    def plant(job):
        start(job).flush(0, S, ALLOCATED, {(MAIN, own("plan"), wrapper): 9 * MIB})
    summary(work, plant)
    assert [each["function"] for each in work.report("summary")["heap"]["sites"]] == [site]


def test_notes_of_one_kind_leave_room_for_others(work):
    def plant(job):
        file = start(job)
        spend(file, spread(WALL))
        for number in range(9):
            file.add(note={"code": "no-agent", "text": f"helper{number} ran alone"})
        file.add(note={"code": "no-memory", "text": "memory ran out"})
    text = said(work, plant)
    assert "helper0" in text and "helper8" not in text and "memory ran out" in text


def test_imported_profile(work):
    (work.path / "stacks.txt").write_text("main;step;malloc 300\nmain;pair 600\nmain;sort 100\n")
    found = work.report("summary", of="stacks.txt")["findings"]
    assert [(each["code"], each["function"], each["cost_share"], each["cost_ns"])
            for each in found] == [
        ("allocation", "step", 0.3, None), ("hot-spot", "pair", 0.6, None)]


def test_a_runaway_is_sought_among_the_chosen_ranks(work):
    def plant(job):
        for rank, gain in enumerate([8000, 4000]):
            growing(0, gain, KILLED, in_track(0))(job)
            job.files[-1].records[0]["run"].update(rank=rank, rank_count=2)

    for flags, rank in (([], 0), (["--rank", "1"], 1)):
        found = {finding["code"]: finding for finding in summary(work, plant, *flags)}
        assert found["runaway"]["rank"] == rank
