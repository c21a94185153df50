/* Usage: mpi_cost MODE COUNT [SECONDS]. Repeats one thing COUNT times, in steps, and prints the
 * nanoseconds that it took in the median step. With SECONDS, the steps are spread over that time.
 *   call       MPI_Send to MPI_PROC_NULL
 *   requests   Irecv, Isend and Waitall from the rank to itself; it prints the mean of the three
 *   ping-pong  8 bytes from rank 0 to rank 1, and back
 *   exchange   two ranks swap 8 bytes
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STEPS 1000

static int me;
static double out, in;

static void call(void)
{
    MPI_Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void requests(void)
{
    MPI_Request both[2];
    MPI_Status *volatile ignore = MPI_STATUSES_IGNORE; /* gcc takes MPICH's for an empty array */
    MPI_Irecv(&in, 1, MPI_DOUBLE, me, 0, MPI_COMM_WORLD, &both[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, me, 0, MPI_COMM_WORLD, &both[1]);
    MPI_Waitall(2, both, ignore);
}

static void ping_pong(void)
{
    if (me == 0)
        MPI_Send(&out, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(&in, 1, MPI_DOUBLE, me ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (me == 1)
        MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

static void exchange(void)
{
    MPI_Sendrecv(&out, 1, MPI_DOUBLE, me ^ 1, 0, &in, 1, MPI_DOUBLE, me ^ 1, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    void (*thing)(void) = strcmp(argv[1], "call") == 0        ? call
                          : strcmp(argv[1], "requests") == 0  ? requests
                          : strcmp(argv[1], "ping-pong") == 0 ? ping_pong
                                                              : exchange;
    long each = atol(argv[2]) / STEPS;
    double pace = argc > 3 ? atof(argv[3]) / STEPS : 0, seconds[STEPS];
    for (int step = 0; step < STEPS; step++) {
        double start = MPI_Wtime();
        for (long i = 0; i < each; i++)
            thing();
        seconds[step] = MPI_Wtime() - start;
        while (MPI_Wtime() < start + pace)
            ;
    }
    qsort(seconds, STEPS, sizeof *seconds, ascending);
    if (me == 0)
        printf("ns: %.2f\n", seconds[STEPS / 2] * 1e9 / each / (thing == requests ? 3 : 1));
    MPI_Finalize();
}
