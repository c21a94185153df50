/* A program's own layer over MPI. It is built with optimisation and without the PLT. */
#include "ledger.h"

static __attribute__((noinline)) void swap_bytes(int bytes)
{
    CHECK(!MPI_Sendrecv_replace(in, bytes, MPI_BYTE, me, 0, me, 0, WORLD, IGNORE));
}

void swap_with_self(int doubles)
{
    swap_bytes(8 * doubles);
    CHECK(doubles > 0);
}
