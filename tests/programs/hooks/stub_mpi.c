/* What a serial build has in the place of MPI. */
#include "toy_mpi.h"

int MPI_Init(void)
{
    return 0;
}

int MPI_Send(Action *action)
{
    if (action)
        action();
    return 0;
}

int MPI_Finalize(void)
{
    return 42;
}
