/* A thread goes on with another stack in the midst of a call, as user-level threads do. */
#include "ledger.h"

#include <ucontext.h>

#define MANY 4000

static ucontext_t outer, inner;

static int yield(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_elements(status, MPI_BYTE, 0);
    MPI_Status_set_cancelled(status, 0);
    swapcontext(&inner, &outer);
    return MPI_SUCCESS;
}

static int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

/* The receive's status is ignored, and written after the switch. */
static void wait_with_a_switch(void)
{
    MPI_Request requests[2];
    MPI_Grequest_start(yield, release, cancel, NULL, requests);
    MPI_Grequest_complete(*requests);
    MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_SELF, requests + 1);
    PLANT(me, 4, MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_SELF));
    PLAIN(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
}

void switching(void)
{
    static char stack[1 << 18];
    static MPI_Request none[MANY];
    for (int i = 0; i < MANY; i++)
        none[i] = MPI_REQUEST_NULL;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, wait_with_a_switch, 0);
    swapcontext(&outer, &inner);
    PLAIN(MPI_Waitall(MANY, none, MPI_STATUSES_IGNORE));
    swapcontext(&outer, &inner);
}
