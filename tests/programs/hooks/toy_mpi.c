#include "toy_mpi.h"

#include <time.h>

static int state;

int PMPI_Init(void)
{
    state = 1;
    return 0;
}

int MPI_Init(void) __attribute__((alias("PMPI_Init")));

int PMPI_Initialized(int *flag)
{
    *flag = state > 0;
    return 0;
}

int PMPI_Finalized(int *flag)
{
    *flag = state > 1;
    return 0;
}

int MPI_Finalize(void)
{
    state = 2;
    return 0;
}

/* It takes 50 ms of CPU time. */
int MPI_Barrier(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return 0;
}

int MPI_Send(Action *action)
{
    if (action)
        action();
    return 0;
}

int MPI_Rget_accumulate(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k,
                        int l, int m)
{
    return a + b + c + d + e + f + g + h + i + j + k + l + m;
}
