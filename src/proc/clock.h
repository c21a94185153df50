#pragma once

#include <glib.h>
#include <sys/time.h>
#include <time.h>

#define MILLISECOND ((guint64)1000000)
#define SECOND (1000 * MILLISECOND)

static inline guint64 clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* All times of live processes are on this clock, as are the agent's. */
static inline guint64 now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static inline guint64 timeval_to_ns(struct timeval time)
{
    return time.tv_sec * SECOND + (guint64)time.tv_usec * 1000;
}

/* Keeps a recurring job within a share of one core. */
typedef struct {
    guint64 next_ns; /* do not run it again before this */
    guint64 cpu_at_start, last_cost_ns;
} Budget;

static inline void budget_begin(Budget *budget)
{
    budget->cpu_at_start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/*
 * The job may take one part in `parts`, but never waits for longer than `longest_ns`. One costly
 * turn does not count: a cold cache or a kernel that is short of memory makes it so, and the latter
 * is just when the next turn matters.
 */
static inline void budget_end_within(Budget *budget, guint parts, guint64 longest_ns)
{
    guint64 cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - budget->cpu_at_start;
    guint64 wait_ns = MIN(cost_ns, budget->last_cost_ns) * parts;
    budget->next_ns = now_ns() + MIN(wait_ns, longest_ns);
    budget->last_cost_ns = cost_ns;
}

/* For a job on which no peak depends. */
static inline void budget_end(Budget *budget, guint parts)
{
    budget->next_ns = now_ns() + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - budget->cpu_at_start) * parts;
}
