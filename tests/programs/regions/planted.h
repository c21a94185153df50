/* Durations by the wall clock. Each is measured too, since a busy machine stretches them. */
#pragma once

#include "../run/planted.h"

static inline double wall(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Prints "PATH WHO SECONDS". */
static inline void last_for(double seconds, const char *path, int who)
{
    double start = wall();
    usleep((useconds_t)(seconds * 1e6));
    printf("%s %d %.6f\n", path, who, wall() - start);
    fflush(stdout);
}
