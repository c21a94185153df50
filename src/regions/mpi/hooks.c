/* libassay-mpi's entry points. It stands in front of MPI_Init, in every spelling, to learn of it.
 */
#include "assay_mpi.h"
#include "regions/mpi/world.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void report_in_finalize(void)
{
    assay_private_report(world_peers(), 1);
}

/* None takes more than four words, and Fortran's result is among those. */
typedef int Function(void *, void *, void *, void *);

static Function *next_called(const char *name)
{
    Function *next = (Function *)dlsym(RTLD_NEXT, name);
    if (!next) {
        fprintf(stderr,
                "assay: there is no %s after libassay-mpi; link with mpicc, mpicxx or mpifort\n",
                name);
        exit(EXIT_FAILURE);
    }
    return next;
}

#define AFTER_INIT(name)                             \
    Function name;                                   \
    int name(void *a, void *b, void *c, void *d)     \
    {                                                \
        int result = next_called(#name)(a, b, c, d); \
        world_attach(report_in_finalize);            \
        return result;                               \
    }

/* No other rank can be reached by then. */
#define BEFORE_ABORT(name)                       \
    Function name;                               \
    int name(void *a, void *b, void *c, void *d) \
    {                                            \
        assay_private_report(NULL, 1);           \
        return next_called(#name)(a, b, c, d);   \
    }

AFTER_INIT(MPI_Init)
AFTER_INIT(MPI_Init_thread)
AFTER_INIT(mpi_init_)
AFTER_INIT(mpi_init_thread_)
AFTER_INIT(mpi_init_f08_)
AFTER_INIT(mpi_init_thread_f08_)
BEFORE_ABORT(MPI_Abort)
BEFORE_ABORT(mpi_abort_)
BEFORE_ABORT(mpi_abort_f08_)

assay_table *assay_mpi_table(void)
{
    return assay_private_table(world_peers());
}

void assay_mpi_report(void)
{
    assay_private_report(world_peers(), 0);
}

int assay_mpi_write_trace(const char *path)
{
    return assay_private_write_trace(world_peers(), path);
}
