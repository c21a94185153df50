/*
 * Valid as C and as C++; with -fopenmp and -DWITH_MPI it is parallel. Rank or thread N spends N + 1
 * times as long, and each rank has a region of its own.
 */
#include "planted.h"
#include <assay.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_thread_num() 0
#endif

static void step(int rank)
{
    ASSAY_SCOPE("step");
    last_for(0.02, "step", 100 * rank);
    assay_begin("solve");
    last_for(0.04 * (rank + 1), "step/solve", 100 * rank);
    assay_end("solve");
#pragma omp parallel num_threads(2)
    {
        ASSAY_SCOPE("kernel");
        int thread = omp_get_thread_num();
        last_for(0.03 * (thread + 1), "step/kernel", 100 * rank + thread);
    }
}

int main(int argc, char **argv)
{
    int rank = 0;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#else
    (void)argc, (void)argv;
#endif
    for (int i = 0; i < 2; i++)
        step(rank);
    char name[32];
    snprintf(name, sizeof name, "only%d", rank);
    {
        ASSAY_SCOPE(name);
        last_for(0.01, name, 100 * rank);
    }
    touched((size_t)(rank + 1) * 20 * MIB);
    assay_mark("filled");
#ifdef WITH_MPI
    if (argc > 1)
        MPI_Abort(MPI_COMM_WORLD, 3);
    MPI_Barrier(MPI_COMM_WORLD);
    assay_begin("together");
    assay_end(NULL);
    MPI_Finalize();
#endif
    return 0;
}
