/* swap_host FIRST OTHER: at a cue, runs one plugin and loads the other in its place. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

typedef int (*Entry)(clock_t ticks);

static void await_cue(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

APART static void run_first(void *library)
{
    ((Entry)dlsym(library, "entry"))(CLOCKS_PER_SEC / 40);
    dlclose(library);
}

APART static void run_other(void *library)
{
    while (((Entry)dlsym(library, "entry"))(CLOCKS_PER_SEC) == 0)
        continue;
}

int main(int argc, char **argv)
{
    await_cue();
    run_first(dlopen(argv[1], RTLD_NOW));
    void *other = dlopen(argv[argc - 1], RTLD_NOW);
    await_cue();
    run_other(other);
    return 0;
}
