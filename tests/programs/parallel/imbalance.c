/*
 * In each of 5 steps every rank does 0.2 s of even_part, and rank 0 also 0.4 s of extra_part. So
 * of two ranks, rank 1 waits for two thirds of its time. With OpenMP, two threads do the first.
 * Rank 1 prints the share that it did wait, which a busy machine changes.
 */
#include "../run/planted.h"
#include <mpi.h>

/* By the wall clock, as the waiting is. */
#define DEFINE_WORK(name)                                  \
    NAMED void name(double seconds)                        \
    {                                                      \
        for (double end = wall() + seconds; wall() < end;) \
            for (volatile int i = 0; i < 20000; i++)       \
                continue;                                  \
    }

static double wall(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

DEFINE_WORK(even_part)
DEFINE_WORK(extra_part)

int main(int argc, char **argv)
{
    int rank, provided, sum;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = wall(), waited = 0;
    for (int step = 0; step < 5; step++) {
#pragma omp parallel num_threads(2)
        even_part(0.2);
        if (rank == 0)
            extra_part(0.4);
        waited -= wall();
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* line: meet */
        waited += wall();
    }
    if (rank == 1)
        printf("%f\n", waited / (wall() - start));
    return MPI_Finalize();
}
