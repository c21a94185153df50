/*
 * A thread's past CPU samples, in fixed room: all of the latest, and ever fewer of the older ones.
 * It tells what the thread did in any stretch of its life. This file calls nothing.
 */
#pragma once

#include "agent/shared/segment.h"

#define HISTORY_LEVELS 10
#define HISTORY_WIDTH 32

typedef struct {
    uint64_t time_ns;    /* 0: none */
    uint64_t blocked_ns; /* in all, up to then */
    Ref stack;           /* 0 for a look that was no sample */
} PastMoment;

/* What the kernel says of the thread at one moment. */
typedef struct {
    uint64_t time_ns, cpu_ns, sleeps;
} ThreadUsage;

/* Starts zeroed. */
typedef struct History {
    volatile bool is_in_use; /* so a sample that interrupts must leave it alone */
    uint64_t count, blocked_ns;
    ThreadUsage usage;
    PastMoment levels[HISTORY_LEVELS][HISTORY_WIDTH]; /* each has every fourth of the one before */
} History;

void history_add(History *history, ThreadUsage usage, Ref stack);

/*
 * Fills in the stacks at `count` moments that are spread evenly over a stretch, with 0 where the
 * thread was blocked. False if nothing is known of the stretch.
 */
bool history_recall(const History *history, uint64_t from_ns, uint64_t to_ns, Ref *stacks,
                    unsigned count);
