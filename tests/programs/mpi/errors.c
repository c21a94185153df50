/* A call that fails is a call, and hands nothing over. Those after it count as ever. */
#include "ledger.h"

#include <setjmp.h>

static jmp_buf rescue;
static int handled;

static void leave(MPI_Comm *communicator, int *code, ...)
{
    (void)communicator, (void)code;
    handled++;
    longjmp(rescue, 1);
}

/* Makes the call, or the one that fails, from deeper down the stack. */
static void send_from(int depth, MPI_Comm communicator, int fails)
{
    volatile char room[512];
    room[0] = 0;
    if (depth)
        send_from(depth - 1 + room[0], communicator, fails);
    else if (fails)
        CALL(UNCHECKED, MPI_Send(out, 1, MPI_INT, ranks, 0, communicator));
    else
        PLANT(me, 4, MPI_Sendrecv_replace(in, 1, MPI_INT, me, 0, me, 0, WORLD, IGNORE));
}

void errors(void)
{
    MPI_Comm own;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &own);
    /* An error without a communicator, as of a bad type in MPI_Type_size, still ends the job. */
    MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
    CHECK(CALL(UNCHECKED, MPI_Send(out, 1, MPI_INT, ranks, 0, own)));
    CHECK(CALL(UNCHECKED, MPI_Send(out, -1, MPI_INT, next, 0, own)));
    CHECK(CALL(UNCHECKED, MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, own)));
    CHECK(CALL(UNCHECKED, MPI_Isend(out, 1, MPI_INT, next, -5, own, &request)));
    CHECK(CALL(UNCHECKED, MPI_Recv(in, 1, MPI_INT, 1 << 20, 0, own, IGNORE)));
    CHECK(PLAIN(MPI_Bcast(out, 1, MPI_INT, ranks, own)));
    CHECK(PLAIN(MPI_Allgather(out, 1, MPI_DATATYPE_NULL, in, 1, MPI_INT, own)));

    PLANT(me, 8, MPI_Isend(out, 2, MPI_INT, me, 0, own, &request));
    CALL(UNCHECKED, MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, own, IGNORE)); /* too short */
    CALL(UNCHECKED, MPI_Wait(&request, IGNORE));

    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(leave, &handler);
    MPI_Comm_set_errhandler(own, handler);
    for (volatile int depth = 0; depth < 9; depth += 4) {
        if (!setjmp(rescue))
            send_from(4, own, 1);
        send_from(depth, own, 0);
    }
    CHECK(handled == 3);
}
