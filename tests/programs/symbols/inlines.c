/* Nested inlining, a cold part, a clone, and a large function for the linker to discard. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile long sink;

static inline __attribute__((always_inline)) void innermost(long value)
{
    sink += value * value; /* innermost */
}

static inline __attribute__((always_inline)) void middle(long value)
{
    innermost(value + sink); /* middle */
    sink ^= value;
}

__attribute__((cold, noinline)) static void protest(long value)
{
    fprintf(stderr, "%ld\n", value);
}

__attribute__((noinline)) static long cloned(long count, long step)
{
    for (long i = 0; i < count; i += step)
        sink += i;
    return sink;
}

__attribute__((noinline)) long outer(long count)
{
    for (long i = 0; i < count; i++)
        middle(i); /* outer */
    if (sink == 12345) {
        protest(count);
        abort();
    }
    return cloned(count, 3);
}

#ifndef SMALL
#define TIMES_8(code) code code code code code code code code

/* Longer than the distance from address 0 to the live code of a PIE. */
void discarded(void)
{
    TIMES_8(TIMES_8(middle(1); middle(2); middle(3); middle(4);))
}
#endif

int main(int argc, char **argv)
{
    char *copy = malloc(strlen(argv[0]));
    memcpy(copy, argv[0], argc);
    sink = (long)copy;
    void (*volatile release)(void *) = free; /* makes bfd put its stub in .plt.got */
    release(copy);
    free(getenv("NOTHING"));
    return outer(argc) == 0;
}
