/* Deadlocks between ranks 0 and 1. Any other rank sleeps. */
#include "../run/planted.h"
#include <mpi.h>
#include <string.h>
#include <unistd.h>

static int words[2];

NAMED void send_first(int peer)
{
    MPI_Ssend(words, 1, MPI_INT, peer, 8, MPI_COMM_WORLD); /* line: ssend */
    MPI_Recv(words, 1, MPI_INT, peer, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Rank 2 may yet send, so only the counts of messages show that this cannot return. */
NAMED void await_both(int peer)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(words, 1, MPI_INT, peer, 8, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(words + 1, 1, MPI_INT, 2, 8, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses); /* line: waitall */
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank > 1)
        pause();
    else if (strcmp(argv[1], "ssend") == 0)
        send_first(1 - rank);
    else
        await_both(1 - rank);
    return MPI_Finalize();
}
