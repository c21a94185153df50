"""Two ranks write a ledger as ledger.c does, but without lines, through mpi4py."""
from array import array

from mpi4py import MPI

NOBODY, UNCHECKED, NOTHING = -1, -2, -1
world = MPI.COMM_WORLD
me, other = world.rank, 1 - world.rank
turned = world.Split(0, other)

with open(f"ledger.{me}", "w") as ledger:
    def plant(call, peer, size=NOTHING):
        print("-", 0, call, peer, size, 1, int(size != NOTHING), file=ledger)

    for count in 1, 10, 1000:
        plant("MPI_Isend", other, 8 * count)
        request = turned.Isend(array("d", [1] * count), me)
        plant("MPI_Recv", other)
        turned.Recv(array("d", [0] * 1000), MPI.ANY_SOURCE)
        plant("MPI_Wait", UNCHECKED)
        request.Wait()

    # An object travels as a pickle.
    thing = {"step": list(range(100))}
    if me == 0:
        plant("MPI_Send", other, len(MPI.pickle.dumps(thing)))
        world.send(thing, other)
    else:
        plant("MPI_Mprobe", other)
        plant("MPI_Mrecv", other)
        assert world.recv() == thing

    plant("MPI_Allreduce", NOBODY, 20)
    world.Allreduce(MPI.IN_PLACE, array("i", range(5)))
