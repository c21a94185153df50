/* The clock of regions: the CPU's counter where the kernel trusts that, else nanoseconds. */
#pragma once

#include "regions/shared.h"
#include <time.h>

#if defined(__x86_64__)
#define COUNTER_NAME "tsc"
#define READ_COUNTER() __builtin_ia32_rdtsc()
#else
#define COUNTER_NAME "none"
#define READ_COUNTER() 0
#endif

static inline uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The closest of a few tries, since we may lose the CPU between the two readings. */
static inline SharedClock clock_pair(bool is_counter)
{
    uint64_t ns = monotonic_ns(), least = UINT64_MAX;
    SharedClock pair = {.is_counter = is_counter, .ticks = ns, .ns = ns};
    for (int try = 0; is_counter && try < 3; try++) {
        uint64_t before = READ_COUNTER();
        ns = monotonic_ns();
        uint64_t gap = READ_COUNTER() - before;
        if (gap < least) {
            least = gap;
            pair.ticks = before + gap / 2;
            pair.ns = ns;
        }
    }
    return pair;
}

/* Turns ticks into time, by their rate from `origin` until it was made. */
typedef struct {
    SharedClock origin;
    double ns_per_tick;
} Scale;

static inline Scale scale_from(SharedClock origin)
{
    SharedClock now = clock_pair(origin.is_counter);
    return (Scale){origin, now.ticks > origin.ticks
                               ? (double)(now.ns - origin.ns) / (double)(now.ticks - origin.ticks)
                               : 1};
}

/* 0 for an impossible figure: the program has then written over the shared memory. */
static inline uint64_t whole_or_zero(double figure)
{
    return figure >= 0 && figure < 0x1p63 ? (uint64_t)figure : 0;
}

static inline uint64_t scale_length(const Scale *scale, uint64_t ticks)
{
    return whole_or_zero((double)ticks * scale->ns_per_tick);
}

/* On CLOCK_MONOTONIC. */
static inline uint64_t scale_moment(const Scale *scale, uint64_t ticks)
{
    return scale->origin.ns +
           (ticks > scale->origin.ticks ? scale_length(scale, ticks - scale->origin.ticks) : 0);
}

/* What SharedTimer.ticks stands for at the moment `now`. */
static inline uint64_t ticks_so_far(int64_t ticks, uint64_t now)
{
    int64_t total = ticks < 0 ? (int64_t)((uint64_t)ticks + now) : ticks;
    return total > 0 ? (uint64_t)total : 0;
}
