/* Tells the threads of a rank that do its work from those that help or only start others. */
#pragma once

#include "analysis/measures/balance.h"

typedef enum {
    WORKER_NONE,
    WORKER_STARTER, /* it works before and after the others, and is not one of their number */
    WORKER_COUNTED,
} WorkerKind;

typedef struct {
    guint count;            /* of those that work at once; at least 1 */
    const Thread *lead;     /* the one that works most */
    guint64 from_ns, to_ns; /* the life of their processes */
} Workers;

/* Sets `kinds`, by thread index, for the threads of one rank, of which there is at least one. */
Workers choose_workers(const Profile *profile, const ThreadTimes *times, const GPtrArray *threads,
                       guint8 *kinds);

/* Whether a thread with this stack is blocked at a lock, or until a thread or a child ends. */
gboolean waits_for_others(const Profile *profile, guint32 stack);
