/* Rank 1 crashes, is killed or gets stuck, as its argument says. The others wait in a barrier. */
#include "../run/planted.h"
#include <mpi.h>
#include <signal.h>

NAMED void store(volatile int *cell, int value)
{
    *cell = value; /* line: crash */
}

NAMED int await_halo(void)
{
    int halo;
    puts("stuck");
    fflush(stdout);
    MPI_Recv(&halo, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* line: stuck */
    return halo;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    spin(0.1);
    if (rank == 1 && strcmp(argv[1], "crash") == 0)
        store((int *)strchr(argv[1], '?'), 40 + argc);
    if (rank == 1 && strcmp(argv[1], "kill") == 0)
        raise(SIGKILL);
    if (rank == 1 && strcmp(argv[1], "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 7); /* line: abort */
    if (rank == 1)
        await_halo();
    MPI_Barrier(MPI_COMM_WORLD); /* line: others */
    return MPI_Finalize();
}
