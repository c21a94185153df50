/* More of each thing at once than a small table holds. Each rank talks to itself. */
#include "ledger.h"

#define REQUESTS 5000
#define COMMUNICATORS 300

static void many_requests_and_types(void)
{
    static MPI_Request receives[REQUESTS], sends[REQUESTS];
    static MPI_Datatype types[REQUESTS];
    static char space[REQUESTS][16];
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Type_contiguous(1 + i % 13, MPI_BYTE, &types[i]);
        MPI_Type_commit(&types[i]);
        CALL(UNCHECKED, MPI_Send_init(out, 1, types[i], me, 0, WORLD, &sends[i]));
        CALL(me, MPI_Irecv(space[i], 1, types[i], me, 0, WORLD, &receives[i]));
    }
    CALL(UNCHECKED, MPI_Startall(REQUESTS, sends));
    for (int i = 0; i < REQUESTS; i++)
        plant_message(me, 1 + i % 13);
    CALL(UNCHECKED, MPI_Waitall(REQUESTS, sends, MPI_STATUSES_IGNORE));
    for (int i = 0; i < REQUESTS; i++) {
        CALL(me, MPI_Wait(&receives[i], IGNORE));
        MPI_Request_free(&sends[i]);
        MPI_Type_free(&types[i]);
    }
}

static void many_communicators(void)
{
    MPI_Comm all[COMMUNICATORS];
    for (int i = 0; i < COMMUNICATORS; i++)
        MPI_Comm_dup(MPI_COMM_SELF, &all[i]);
    for (int i = 0; i < COMMUNICATORS; i++)
        PLANT(me, 4, MPI_Sendrecv_replace(in, 1, MPI_INT, 0, 0, 0, 0, all[i], IGNORE));
    for (int i = 0; i < COMMUNICATORS; i++)
        MPI_Comm_free(&all[i]);
}

#define SWAP(doubles)                                                          \
    (plant(__FILE__, __LINE__, "MPI_Sendrecv_replace", me, 8L * (doubles), 1), \
     swap_with_self(doubles))

/* MPI is called from one place at one depth. Only a frame further up tells these apart. */
static void many_callers(void)
{
    for (int i = 0; i < 1000; i++) {
        SWAP(1);
        if (i % 3)
            SWAP(1);
        if (i % 7 == 0)
            SWAP(1 + i % 5);
    }
}

void crowds(void)
{
    many_requests_and_types();
    many_communicators();
    many_callers();
}
