/*
 * late PATTERN: the ranks take turns at sleeping longer, in refine(). Each prints how long it truly
 * waited for a later one, by the clock that all share, so the figure holds on a busy machine too.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define STEPS 32
#define MS 1000000L

static int me, ranks;
static volatile int sink;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

__attribute__((noipa)) static void advance(void)
{
    sink = nanosleep(&(struct timespec){0, 5 * MS}, NULL);
}

__attribute__((noipa)) static void refine(void)
{
    sink = nanosleep(&(struct timespec){0, 30 * MS}, NULL);
}

static int neighbour(int side)
{
    return (me + ranks + side) % ranks;
}

static int is(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0;
}

/* Whether this rank's call cannot return before that rank has come. */
static int needs(const char *pattern, int other)
{
    return is(pattern, "bcast")    ? other == 0
           : is(pattern, "reduce") ? me == 0
           : is(pattern, "recv")   ? other == neighbour(-1)
           : is(pattern, "ssend")  ? other == (me ^ 1)
           : is(pattern, "halo")   ? other == neighbour(-1) || other == neighbour(1)
                                   : 1;
}

static void meet(const char *pattern)
{
    int out = me, in[2];
    MPI_Request requests[4];
    MPI_Status statuses[4];
    if (is(pattern, "bcast")) {
        MPI_Bcast(&out, 1, MPI_INT, 0, MPI_COMM_WORLD);
    } else if (is(pattern, "reduce")) {
        MPI_Reduce(&out, in, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    } else if (is(pattern, "recv")) {
        MPI_Send(&out, 1, MPI_INT, neighbour(1), 0, MPI_COMM_WORLD);
        MPI_Recv(in, 1, MPI_INT, neighbour(-1), 0, MPI_COMM_WORLD, statuses);
    } else if (is(pattern, "ssend") && me % 2) {
        MPI_Recv(in, 1, MPI_INT, me ^ 1, 0, MPI_COMM_WORLD, statuses);
    } else if (is(pattern, "ssend")) {
        MPI_Ssend(&out, 1, MPI_INT, me ^ 1, 0, MPI_COMM_WORLD);
    } else if (is(pattern, "halo")) {
        MPI_Irecv(&in[0], 1, MPI_INT, neighbour(-1), 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&in[1], 1, MPI_INT, neighbour(1), 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Isend(&out, 1, MPI_INT, neighbour(1), 0, MPI_COMM_WORLD, &requests[2]);
        MPI_Isend(&out, 1, MPI_INT, neighbour(-1), 1, MPI_COMM_WORLD, &requests[3]);
        MPI_Waitall(4, requests, statuses);
    } else {
        MPI_Allreduce(&out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double arrivals[STEPS], waited = 0;
    for (int step = 0; step < STEPS; step++) {
        if (step % ranks == me)
            refine();
        advance();
        arrivals[step] = now();
        meet(argv[1]);
    }
    double(*all)[STEPS] = calloc(ranks, sizeof *all);
    MPI_Allgather(arrivals, STEPS, MPI_DOUBLE, all, STEPS, MPI_DOUBLE, MPI_COMM_WORLD);
    for (int step = 0; step < STEPS; step++) {
        double last = arrivals[step];
        for (int other = 0; other < ranks; other++)
            if (needs(argv[1], other) && all[other][step] > last)
                last = all[other][step];
        waited += last - arrivals[step];
    }
    free(all);
    printf("%.0f\n", waited);
    MPI_Finalize();
}
