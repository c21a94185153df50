/* Reads the clock in a loop, so that its time is spent in the vDSO. */
#include "awkward.h"
#include <time.h>

DEFINE_ALLOC(clock_alloc)

NAMED void clock_burn(void)
{
    /* The coarse clock stays in the vDSO whichever clock source the kernel has. */
    struct timespec now;
    for (int i = 0; i < 30000000 / BREVITY; i++)
        CHECK(clock_gettime(CLOCK_MONOTONIC_COARSE, &now) == 0);
}

int main(void)
{
    clock_alloc(2048);
    clock_burn();
    puts("ok");
    return 0;
}
