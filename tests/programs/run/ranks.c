/* Rank N works for N + 1 tenths of a second. With an argument, the last rank then dies. */
#include "planted.h"
#include <mpi.h>
#include <signal.h>

DEFINE_SPIN(rank_part)

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    rank_part(0.1 * (rank + 1));
    if (argc > 1 && rank == size - 1)
        raise(SIGKILL);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
