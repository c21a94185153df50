/*
 * Says when the kernel's tick cannot be trusted to sample a thread. The scheduler hands out cores
 * at ticks, and timers wake threads at them. So a thread that keeps leaving its core starts its
 * bursts at a tick, and no tick ever meets what it does first.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What became of a thread between two of its samples. */
typedef struct {
    uint64_t cpu_ns, wall_ns;
    uint64_t sleeps, preemptions;
} Stretch;

/* Starts zeroed. */
typedef struct {
    uint64_t broken; /* a bit for each recent stretch, the latest lowest */
    uint32_t stretches, preempted;
    bool is_likely;
} Lockstep;

/* Whether the stretch needs its counts of switches. */
bool lockstep_left_core(Stretch stretch, uint64_t tick_ns);

void lockstep_observe(Lockstep *lockstep, Stretch stretch, uint64_t tick_ns);

/* Whether the thread has lost its core in enough of its stretches to bend its shares. */
bool lockstep_matters(const Lockstep *lockstep);
