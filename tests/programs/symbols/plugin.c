/* A library whose one allocation lies in a function that only its symbol table or DWARF names. */
#include <stdlib.h>
#include <time.h>

#ifdef LARGE
/* Too large to be copied to memory. */
const char ballast[2 << 20] = "dummy-constant";
#endif

void *volatile kept;

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

APART static void INNER(clock_t ticks)
{
    kept = malloc(1000);
    for (clock_t end = clock() + ticks; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int entry(clock_t ticks)
{
    INNER(ticks);
    return 0;
}
