/* Counts hardware events in a process and its descendants, from its next exec on. */
#pragma once

#include "stat/quantities.h"

#include <sys/types.h>

typedef struct {
    QuantityId end;          /* the caller sets this: the quantities before it are wanted */
    gboolean is_user_only;   /* we may not count in the kernel */
    int fds[QUANTITY_COUNT]; /* or an errno, negated */
} Counters;

void counters_open(Counters *counters, pid_t pid);

/* Fills in the quantities of the hardware, and closes the counters. */
void counters_finish(Counters *counters, Measure *measures);

/* With more events than counters the kernel takes turns, and says for how long each ran. */
Measure counter_scale(guint64 count, guint64 enabled_ns, guint64 running_ns);

/* Whether a refusal means that the machine has no such counter. */
gboolean counter_is_missing(int refusal);
