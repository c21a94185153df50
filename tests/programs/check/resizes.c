/* Large blocks, and blocks that only the workers of a team lose. */
#define _GNU_SOURCE
#include "planted.h"

#include <omp.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (1 << 20)

/* Prints how often the block moved. It is lost with all that it holds. */
MODE(grows)
{
    long *numbers = NULL, moves = 0;
    const long count = 100000;
    for (long i = 0; i < count; i++) {
        long *before = opaque(numbers);
        numbers = realloc(numbers, (i + 1) * sizeof *numbers); /* line: grown */
        moves += numbers != before;
        numbers[i] = i;
    }
    for (long i = 0; i < count; i++)
        if (numbers[i] != i)
            abort();
    printf("%ld\n", moves);
    bytes(numbers)[count * sizeof *numbers] = 1;
}

MODE(doubles)
{
    char *block = memset(malloc(20 * MIB), 7, 20 * MIB);
    block = realloc(block, 40 * MIB);
    if (block[0] != 7 || memcmp(block, block + 1, 20 * MIB - 1) != 0)
        abort();
    free(block);
}

MODE(protects)
{
    char *stack = aligned_alloc(4096, 4 * 4096);
    mprotect(stack + 4096, 4096, PROT_NONE);
    free(stack);
}

MODE(workers)
{
#pragma omp parallel num_threads(4)
    if (omp_get_thread_num())
        bytes(malloc(800))[0] = 1; /* line: worker */
}

/* Each process writes to a block that the parent freed. */
MODE(forks)
{
    char *first = malloc(10), *second = malloc(20);
    free(opaque(first));
    free(opaque(second));
    bytes(first)[0] = 1;
    if (fork() == 0) {
        bytes(second)[0] = 1;
        exit(0);
    }
    wait(NULL);
}

MODE(empty)
{
    void *block = malloc(0);
    free(opaque(block));
    free(block);
}

MODE(far_before)
{
    char *block = malloc(64);
    bytes(block)[-40] = 1;
    free(block);
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {ROW(grows), ROW(doubles), ROW(protects),  ROW(workers),
                                 ROW(forks), ROW(empty),   ROW(far_before)};
    return RUN_MODES(modes, argv);
}
