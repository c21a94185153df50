"""Plants runs of one problem at several sizes. Times are seconds."""
from planted import APP, CPU, LIBC, MAIN, MPI_TIME, S, Call, Job, code, exited

WAITS = 12
LIBGOMP = {"path": "/usr/lib/libgomp.so.1", "build_id": "dd03" * 10}
LIBMPI = {"path": "/usr/lib/libmpi.so.40", "build_id": "ee04" * 10}


def own(name, line=5, module=APP):
    return code((name, "/src/app.c", line), module=module)


def library(name, module=LIBC):
    return code((name, None, 0), module=module)


def spend(file, wall, cpu=None, waits=None, timed=None, thread=1):
    for metric, times, unit in (CPU, cpu, 250), (WAITS, waits, S), (MPI_TIME, timed, S):
        values = {stack: round(time * unit) for stack, time in (times or {}).items() if time}
        if values:
            file.flush(0, round(wall * S), metric, values, thread=thread)


def begin(job, wall, threads=1, start=0, program=APP["path"], **run):
    file = job.collector(**run)
    file.program(start_ns=round(start * S), end_ns=round(wall * S), ending=exited(0))
    file.records[-2]["image"]["executable"] = program
    for thread in range(2, threads + 1):
        file.add(thread={"id": thread, "image": 1, "tid": 99 + thread, "name": "app"})
    return file


def plant_ranks(work, name, count, wall, times, ending=None, present=None, **run):
    """`times` gives spend() its arguments for a rank. One rank runs without a launcher."""
    job = Job(work.path / name)
    for rank in range(present or count):
        file = begin(job, wall, **({"rank": rank, "rank_count": count} if count > 1 else {}), **run)
        spend(file, wall, **times(rank))
        if ending != "lost":
            file.end(round(wall * S), ending)
    job.write()
    return name


def plant_walls(work, walls):
    """A run for each (ranks, wall time), which only computes."""
    return [plant_ranks(work, f"r{i}", count, wall,
                        lambda _, wall=wall: {"cpu": {(MAIN, own("solve")): wall}})
            for i, (count, wall) in enumerate(walls)]


def plant_team(work, name, threads, single=0, tool=(), line=42, module=APP):
    """2 s in read_mesh, 8 s shared in sweep, and a `single` block. All may work through `tool`."""
    job, wall = Job(work.path / name), 2 + 8 / threads + single
    file = begin(job, wall, threads + 1)
    opener = (MAIN, own("step", line, module))
    body = own(f"step [omp region app.c:{line}]", line, module)
    barrier = library("gomp_team_barrier_wait_end", LIBGOMP)
    for thread in range(1, threads + 1):
        team = (*opener, library("GOMP_parallel", LIBGOMP) if thread == 1 else "[team]")
        cpu = {(*team, body, own("sweep", 6, module), *tool): 8 / threads}
        if thread == 1:
            cpu[(MAIN, own("read_mesh", 7, module), *tool)] = 2
            cpu[(*team, body, own("kick", 8, module))] = single
        else:
            cpu[(*opener, "[between regions]", barrier)] = 2
            cpu[(*team, body, barrier)] = single
        spend(file, wall, cpu, thread=thread)
    spend(file, wall, {(own("heartbeat"),): 0.02},
          {(own("heartbeat"), library("nanosleep"), "[sleep]"): wall - 0.02}, thread=threads + 1)
    file.end(round(wall * S))
    job.write()
    return name


def in_mpi(call, caller="exchange"):
    return MAIN, own(caller), library(f"P{call}", LIBMPI)


def timed(call, caller="exchange"):
    return MAIN, own(caller), Call(call)
