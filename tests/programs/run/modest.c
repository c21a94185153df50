/* A little of all that is measured: it computes, leaks 1 MiB, prints, and exits with status 3. */
#include "planted.h"

DEFINE_SPIN(compute)
void *volatile block;

NAMED static void leak(void)
{
    block = malloc(MIB);
    block = NULL;
}

int main(void)
{
    leak();
    compute(0.05);
    puts("done");
    return 3;
}
