/* For two ranks. Rank 0 is killed just after its last call, while rank 1 waits in one. */
#include "ledger.h"

#include <signal.h>
#include <unistd.h>

void killed(void)
{
    for (int i = 0; i < 1000; i++) {
        if (me == 0)
            CALL(1, MPI_Recv(in, 9, MPI_INT, 1, 0, WORLD, IGNORE));
        else
            PLANT(0, 4 * (i % 10), MPI_Send(out, i % 10, MPI_INT, 0, 0, WORLD));
    }
    if (me == 1) {
        close_ledger();
        MPI_Sendrecv_replace(in, 1, MPI_INT, 0, 0, 0, 0, WORLD, IGNORE); /* line: hang */
    }
    CALL(1, MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, IGNORE));
    usleep(200000);
    PLANT(1, 12, MPI_Send(out, 3, MPI_INT, 1, 99, WORLD));
    close_ledger();
    raise(SIGKILL);
}
