#include "collect/schedule.h"

#define FASTEST_LOOK (50 * MILLISECOND)
#define SLOWEST_LOOK (400 * MILLISECOND)
#define FASTEST_READING (100 * MILLISECOND)
/* A little under the second that a kill may cost. */
#define FASTEST_FLUSH (950 * MILLISECOND)
#define FASTEST_LOOK_AT_LIMIT (5 * MILLISECOND)

Schedule schedule_start(guint64 start_ns, guint64 interval_ns)
{
    guint64 first = start_ns + MIN(FASTEST_LOOK, interval_ns ? interval_ns : G_MAXUINT64);
    return (Schedule){.start_ns = start_ns,
                      .interval_ns = interval_ns,
                      .looked_ns = start_ns,
                      .look_ns = first,
                      .reading_ns = first,
                      .flush_ns = start_ns + FASTEST_FLUSH};
}

static guint64 flush_period(const Schedule *schedule, guint64 now)
{
    return MAX(FASTEST_FLUSH, (now - schedule->start_ns) / 1000);
}

/* Half the time in which memory would reach the limit, if it went on as it has. */
static guint64 time_to_limit(const Schedule *schedule, guint64 now, guint64 memory)
{
    if (memory <= schedule->memory || memory >= schedule->limit)
        return G_MAXUINT64;
    double steps = (double)(schedule->limit - memory) / (memory - schedule->memory);
    return MIN(steps / 2 * (now - schedule->looked_ns), (double)G_MAXINT64);
}

void schedule_looked(Schedule *schedule, guint64 now, guint64 memory, guint64 affordable_ns)
{
    gboolean is_rising = memory > schedule->memory + schedule->memory / 100;
    guint64 until_limit = time_to_limit(schedule, now, memory);
    schedule->memory = memory;
    schedule->looked_ns = now;
    schedule->look_period_ns =
        is_rising || schedule->is_hurried
            ? FASTEST_LOOK
            : CLAMP(2 * schedule->look_period_ns, FASTEST_LOOK, SLOWEST_LOOK);
    /* A kill may be near. */
    if (is_rising && schedule->limit)
        affordable_ns = MIN(affordable_ns, now + SLOWEST_LOOK);
    schedule->affordable_ns = affordable_ns;
    schedule->look_ns = MAX(now + schedule->look_period_ns, affordable_ns);
    if (until_limit < schedule->look_ns - now)
        schedule->limit_look_ns = now + MAX(until_limit, FASTEST_LOOK_AT_LIMIT);
    /* A look for a reading may come just after another, and then sees no rise. */
    if (schedule->limit_look_ns > now)
        schedule->look_ns = MIN(schedule->look_ns, schedule->limit_look_ns);
    if (memory > schedule->stored_peak + schedule->stored_peak / 20) {
        schedule->stored_peak = memory;
        schedule->is_peak = TRUE;
    }
}

void schedule_stored(Schedule *schedule, guint64 now)
{
    if (schedule->is_peak)
        schedule->flush_ns = now;
    schedule->is_peak = FALSE;
    if (now < schedule->reading_ns)
        return;
    if (schedule->interval_ns) {
        schedule->reading_ns =
            now + schedule->interval_ns - (now - schedule->start_ns) % schedule->interval_ns;
    } else {
        guint64 period =
            CLAMP((now - schedule->start_ns) / 100, FASTEST_READING, flush_period(schedule, now));
        schedule->reading_ns = MAX(now + period, schedule->affordable_ns);
    }
}

void schedule_flushed(Schedule *schedule, guint64 now)
{
    schedule->flush_ns = now + flush_period(schedule, now);
}

gboolean schedule_wants_look(const Schedule *schedule, guint64 now)
{
    return now >= MIN(schedule->look_ns, schedule->reading_ns);
}

gboolean schedule_wants_reading(const Schedule *schedule, guint64 now)
{
    return schedule->is_peak || now >= schedule->reading_ns;
}

guint64 schedule_next_ns(const Schedule *schedule)
{
    return MIN(MIN(schedule->look_ns, schedule->reading_ns), schedule->flush_ns);
}
