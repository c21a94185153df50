/* When to look at /proc, when to store a reading, and when to flush. */
#pragma once

#include "proc/clock.h"

typedef struct {
    guint64 start_ns;
    guint64 interval_ns;                   /* the user's, or 0 */
    guint64 look_ns, reading_ns, flush_ns; /* when each is next due */
    guint64 look_period_ns, affordable_ns;
    guint64 memory, stored_peak;
    guint64 looked_ns;
    gboolean is_peak;
    /* The caller may set these. Looks come faster as memory nears the limit. */
    guint64 limit;
    gboolean is_hurried;   /* looks never slow down */
    guint64 limit_look_ns; /* the latest that was planned because memory nears the limit */
} Schedule;

Schedule schedule_start(guint64 start_ns, guint64 interval_ns);

/*
 * Plans the next look, no sooner than `affordable_ns` unless the user's interval asks for it, or
 * memory is rising towards a limit. A new peak of memory makes a reading and a flush due at once.
 */
void schedule_looked(Schedule *schedule, guint64 now, guint64 memory, guint64 affordable_ns);
void schedule_stored(Schedule *schedule, guint64 now);
void schedule_flushed(Schedule *schedule, guint64 now);

gboolean schedule_wants_look(const Schedule *schedule, guint64 now);
gboolean schedule_wants_reading(const Schedule *schedule, guint64 now);
guint64 schedule_next_ns(const Schedule *schedule);
