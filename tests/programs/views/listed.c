/* Allocates known amounts on known lines, which `--heap exact` counts to the byte. */
#include <stdlib.h>
#include <string.h>

static void *volatile kept;
static char text[300];

static inline __attribute__((always_inline)) void inlined(void) /* line: inlined */
{
    kept = malloc(1000); /* line: in inlined */
} /* line: end of inlined */

__attribute__((noinline, cold)) static void rarely(void)
{
    kept = malloc(7);
}

__attribute__((noipa)) static void descend(int depth)
{
    if (depth)
        descend(depth - 1); /* line: recursion */
    kept = malloc(10);      /* line: in descend */
}

__attribute__((noipa)) static void work(int rounds) /* line: work */
{
    for (int i = 0; i < rounds; i++) {
        kept = malloc(20000); /* line: in work */
        inlined();            /* line: inlined call */
        if (i == 2) {
            rarely(); /* line: cold call */
            kept = NULL;
        }
    }
    kept = strdup(text); /* line: library */
    descend(3);          /* line: call */
    kept = NULL;
} /* line: end of work */

int main(void)
{
    memset(text, 'x', sizeof text - 1);
    work(5);
    return 0;
}
