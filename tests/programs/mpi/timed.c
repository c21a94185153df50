/* For two ranks. Each writes its own reading of one stretch to the file nanoseconds.RANK.
 * Rank 1's holds a call, and that call holds rank 0's. */
#include "ledger.h"

#include <time.h>
#include <unistd.h>

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

void timed(void)
{
    long start = now(), end;
    if (me == 1) {
        PLANT(0, 4, MPI_Sendrecv_replace(in, 1, MPI_INT, 0, 0, 0, 0, WORLD, IGNORE));
        end = now();
    } else {
        CALL(1, MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, IGNORE));
        start = now();
        usleep(300000);
        end = now();
        PLANT(1, 4, MPI_Send(out, 1, MPI_INT, 1, 0, WORLD));
    }
    FILE *file = fopen(me ? "nanoseconds.1" : "nanoseconds.0", "w");
    CHECK(file);
    fprintf(file, "%ld\n", end - start);
    fclose(file);
}
