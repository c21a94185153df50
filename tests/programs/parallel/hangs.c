/* MPI jobs that never end. The first argument says how. */
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define WORLD MPI_COMM_WORLD

static int me, next, previous, words[2];

KEEP static void linger(void)
{
    for (;;)
        pause();
}

KEEP static void await_halo(void)
{
    MPI_Recv(words, 1, MPI_INT, previous, 7, WORLD, MPI_STATUS_IGNORE); /* line: receive */
    MPI_Send(words, 1, MPI_INT, next, 7, WORLD);
}

KEEP static void send_halo(int tag)
{
    MPI_Ssend(words, 1, MPI_INT, next, tag, WORLD); /* line: send */
    MPI_Recv(words, 1, MPI_INT, previous, tag, WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 waits for both of its neighbours; rank 1 waits for rank 0, and rank 2 sleeps. */
KEEP static void await_neighbours(int needs_both, int has_one)
{
    if (me == 1 && has_one)
        MPI_Send(words, 1, MPI_INT, 0, 7, WORLD);
    if (me == 1)
        await_halo();
    if (me)
        linger();
    MPI_Request requests[2];
    MPI_Irecv(words, 1, MPI_INT, next, 7, WORLD, requests);
    MPI_Irecv(words + 1, 1, MPI_INT, previous, 7, WORLD, requests + 1);
    MPI_Status statuses[2];
    int which;
    if (!needs_both)
        MPI_Waitany(2, requests, &which, statuses);
    MPI_Waitall(2, requests, statuses);
}

KEEP static void cross_barriers(void)
{
    MPI_Comm copies[2];
    MPI_Comm_dup(WORLD, copies);
    MPI_Comm_split(WORLD, 0, me, copies + 1);
    MPI_Comm_set_name(copies[0], "rows");
    MPI_Barrier(copies[me != 0]);
    MPI_Barrier(copies[me == 0]);
}

int main(int argc, char **argv)
{
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &me);
    MPI_Comm_size(WORLD, &size);
    next = (me + 1) % size;
    previous = (me + size - 1) % size;
    const char *mode = argc > 1 ? argv[1] : "ring";
    MPI_Barrier(WORLD);

    if (!strcmp(mode, "slow") && me == 0)
        linger();
    if (!strcmp(mode, "crash") && me == 0)
        raise(SIGSEGV);
    if (!strcmp(mode, "any"))
        previous = MPI_ANY_SOURCE;
    if (!strcmp(mode, "ssend") || (!strcmp(mode, "tag") && me == 0))
        send_halo(8);
    else if (!strcmp(mode, "waitall") || !strcmp(mode, "waitany") || !strcmp(mode, "halo"))
        await_neighbours(strcmp(mode, "waitany") != 0, !strcmp(mode, "halo"));
    else if (!strcmp(mode, "astray") && me == 0)
        MPI_Send(words, 1, MPI_INT, next, 8, WORLD);
    else if (!strcmp(mode, "groups"))
        cross_barriers();
    else if (strcmp(mode, "skip") != 0)
        await_halo();
    else if (me)
        MPI_Barrier(WORLD);
    MPI_Finalize();
}
