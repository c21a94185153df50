"""Planted jobs with counted calls of MPI, for the view and the page."""
from planted import (
    CPU, MAIN, MPI_BYTES, MPI_CALLS, MPI_MESSAGES, MPI_TIME, MS, S, Call, Job, code, exited,
)

BINDING = {"path": "/opt/gone/libmpi_mpifh.so.40", "build_id": "ee04" * 10}
HALO = (MAIN, code(("exchange", "/src/halo.f90", 12)),
        code(("pmpi_send_", None, 0), module=BINDING), Call("MPI_Send"))
REPORT = (MAIN, code(("report", "/src/out.c", 7)), Call("MPI_Send"))
RECEIVE = (MAIN, code(("exchange", "/src/halo.f90", 14)), Call("MPI_Recv"))
REDUCE = (MAIN, code(("norm", "/src/norm.c", 30)), Call("MPI_Allreduce"))
INIT = (MAIN, Call("MPI_Init"))
WORK = (MAIN, code(("relax", "/src/relax.c", 20)))


def add_rank(job, rank, size, knows_abi=True):
    file = job.collector(rank=rank, rank_count=size, mpi=True)
    file.program(pid=100 + rank, end_ns=4 * S, ending=exited(0))
    world = {"rank": rank, "size": size} if knows_abi else {}
    file.add(mpi_world={"image": 1, "library": "Some MPI 1.0", "init_end_ns": 100 * MS, **world})
    return file


def count(file, second, stack, calls, time_ns, each=None, **labels):
    """Calls in one second of the run, which hand over `each` bytes each."""
    values = {MPI_CALLS: calls, MPI_TIME: time_ns}
    if each is not None:
        labels["size"] = each and 1 << each.bit_length() - 1
        values.update({MPI_MESSAGES: calls, MPI_BYTES: calls * each})
    for metric, value in values.items():
        file.flush(second * S, (second + 1) * S, metric, {stack: value}, **labels)


def plant_ring(folder):
    """Four ranks for 4 s. In each second, rank r sends 10 messages of 1000 * (r + 1) bytes to the
    next. In the last, all but rank 0 send that an empty one, and all reduce 8 bytes 5 times."""
    job = Job(folder)
    for rank in range(4):
        file = add_rank(job, rank, 4)
        count(file, 0, INIT, 1, 100 * MS)
        for second in range(4):
            file.flush(second * S, (second + 1) * S, CPU, {WORK: 100})
            count(file, second, HALO, 10, (rank + 1) * 10 * MS, 1000 * (rank + 1),
                  peer=(rank + 1) % 4)
            count(file, second, RECEIVE, 10, 50 * MS, peer=(rank - 1) % 4)
        if rank:
            count(file, 3, REPORT, 1, rank * MS, 0, peer=0)
        count(file, 3, REDUCE, 5, 20 * MS, 8)
        file.end(4 * S)
    job.write()
