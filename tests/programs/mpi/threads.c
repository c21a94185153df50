/* Threads that all call MPI at once, make and free types, and end before the program does. */
#include "ledger.h"

#include <pthread.h>

#define THREADS 3
#define ROUNDS 3
#define BATCH 200

static MPI_Comm own[THREADS];
static MPI_Request handed_on[THREADS];
static int received[THREADS][BATCH + 1][THREADS * ROUNDS];

static void *exchange(void *argument)
{
    int id = (long)argument;
    MPI_Request requests[2 * BATCH];
    for (int round = 0; round < ROUNDS; round++) {
        int items = 1 + id * ROUNDS + round;
        for (int i = 0; i < BATCH; i++) {
            MPI_Datatype type;
            MPI_Type_contiguous(items, MPI_INT, &type);
            MPI_Type_commit(&type);
            CALL(previous, MPI_Irecv(received[id][i], 1, type, previous, id, WORLD, &requests[i]));
            PLANT(next, 4 * items, MPI_Isend(out, 1, type, next, id, WORLD, &requests[BATCH + i]));
            MPI_Type_free(&type);
        }
        CALL(UNCHECKED, MPI_Waitall(2 * BATCH, requests, MPI_STATUSES_IGNORE));
    }
    GIVE(4 + 4 * id, MPI_Allreduce(out, received[id], 1 + id, MPI_INT, MPI_SUM, own[id]));
    CALL(previous,
         MPI_Irecv(received[id][BATCH], 1, MPI_INT, previous, 0, own[id], &handed_on[id]));
    return NULL;
}

void threads(void)
{
    pthread_t all[THREADS];
    for (int id = 0; id < THREADS; id++)
        MPI_Comm_dup(WORLD, &own[id]);
    for (long id = 0; id < THREADS; id++)
        CHECK(pthread_create(&all[id], NULL, exchange, (void *)id) == 0);
    for (int id = 0; id < THREADS; id++)
        pthread_join(all[id], NULL);
    for (int id = 0; id < THREADS; id++) {
        PLANT(next, 4, MPI_Send(out, 1, MPI_INT, next, 0, own[id]));
        CALL(previous, MPI_Wait(&handed_on[id], IGNORE));
    }
}
