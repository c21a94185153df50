/* Requests may outlive their communicator, whose handle another may then take. */
#include "ledger.h"

void outliving(void)
{
    MPI_Comm copy, other;
    MPI_Request request, receive, send;
    MPI_Comm_idup(turned, &copy, &request);
    PLAIN(MPI_Wait(&request, IGNORE));
    CALL(UNCHECKED, MPI_Irecv(in, 9, MPI_INT, MPI_ANY_SOURCE, 0, copy, &receive));
    PLANT(next, 8, MPI_Issend(out, 2, MPI_INT, me, 0, copy, &send));
    MPI_Comm_free(&copy);
    MPI_Comm_dup(WORLD, &other);
    TAKE(previous, 8, MPI_Wait(&receive, IGNORE));
    TAKE(next, 8, MPI_Wait(&send, IGNORE));
    MPI_Comm_free(&other);
}
