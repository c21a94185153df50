/* Allocations of known sizes. */
#include "planted.h"

static void *volatile last;

/* One site: 64 MB in blocks of 16 bytes, and 64 MB in blocks of 400 kB. */
NAMED static void mixed_sizes(void)
{
    for (int i = 0; i < 4000160; i++)
        free(last = malloc(i % 25001 ? 16 : 400000));
}

NAMED static void *at_peak_only(void)
{
    return last = malloc(50 * MIB);
}

NAMED static void kept_to_the_end(void)
{
    last = malloc(10 * MIB);
}

NAMED static void after_the_peak(void)
{
    last = malloc(20 * MIB);
}

static void levels(void)
{
    kept_to_the_end();
    free(at_peak_only());
    after_the_peak();
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {{"mixed", mixed_sizes}, {"levels", levels}};
    RUN_SCENE(argc, argv, scenes);
    return 0;
}
