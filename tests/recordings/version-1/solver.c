/*
 * What was recorded here, as two ranks of a Slurm step, by `assay run --heap exact -- solver`.
 * Each rank computes for 0.2 s times its number plus one, and ends with 3 MiB of 4 still in use.
 */
#include <assay.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MIB ((size_t)1 << 20)

void *volatile grid, *volatile scratch;

__attribute__((noinline)) static void relax(double seconds)
{
    for (clock_t start = clock(); (double)(clock() - start) < seconds * CLOCKS_PER_SEC;)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

__attribute__((noinline)) static void make_grid(void)
{
    grid = malloc(3 * MIB);
    memset(grid, 1, 3 * MIB);
}

__attribute__((noinline)) static void solve(double seconds)
{
    ASSAY_SCOPE("solve");
    scratch = malloc(MIB);
    relax(seconds);
    free(scratch);
}

int main(void)
{
    const char *rank = getenv("SLURM_PROCID");
    double seconds = 0.05 * (1 + (rank ? atoi(rank) : 0));
    make_grid();
    assay_mark("ready");
    for (int step = 0; step < 2; step++) {
        ASSAY_SCOPE("step");
        relax(seconds);
        solve(seconds);
    }
    return 0;
}
