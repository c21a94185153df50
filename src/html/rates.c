/*
 * Ranks are read at different moments, so the sum of their counters jumps at each reading, and its
 * slope shows cores that do not exist. Each account's gains are therefore spread by themselves.
 */
#include "html/parts.h"

#include "base/containers.h"
#include "base/units.h"
#include "profile/totals.h"
#include "views/text/document.h"

/* The kernel counts CPU time in ticks of 10 ms, so shorter parts show only noise. */
#define SHORTEST_PART (NS_PER_SECOND / 10)
#define FEWEST_PARTS 4
#define MOST_PARTS 240

typedef struct {
    double start, width;
    guint count;
    double gains[MOST_PARTS];
    guint64 *spans; /* by part: the longest time between two readings, of all counters */
} TimeParts;

static void spread(TimeParts *parts, Point before, Point after)
{
    double first = ((double)before.time_ns - parts->start) / parts->width;
    double last = ((double)after.time_ns - parts->start) / parts->width;
    double gain = (double)(after.value - MIN(after.value, before.value));
    for (guint i = (guint)CLAMP(first, 0, parts->count); i < parts->count && i <= last; i++) {
        parts->gains[i] +=
            last > first ? gain * (MIN(last, i + 1) - MAX(first, i)) / (last - first) : gain;
        parts->spans[i] = MAX(parts->spans[i], after.time_ns - MIN(after.time_ns, before.time_ns));
    }
}

static void put_counter(json_t *gains, TimeParts parts, const GPtrArray *accounts, SeriesId id)
{
    foreach(const Account, account, accounts) {
        const GArray *points = account->series[id];
        Point before = {account->start_ns, 0};
        for (guint i = 0; points && i < points->len; i++) {
            Point point = g_array_index(points, Point, i);
            if ((double)point.time_ns > parts.start)
                spread(&parts, before, point);
            before = point;
        }
        /* The kernel's last word on CPU time comes after the last reading. */
        guint64 final = id == SERIES_USER     ? account->usage[USAGE_USER]
                        : id == SERIES_SYSTEM ? account->usage[USAGE_SYSTEM]
                                              : NOT_MEASURED;
        if (points && final != NOT_MEASURED && account->end_ns != NOT_MEASURED)
            spread(&parts, before, (Point){MAX(account->end_ns, before.time_ns), final});
    }
    for (guint i = 0; i < parts.count; i++)
        append_figure(gains, (guint64)MIN(parts.gains[i], (double)G_MAXINT64));
}

void put_gains(json_t *object, const Query *query)
{
    const Profile *profile = query->profile;
    guint64 length = timeline_length(profile);
    guint count = CLAMP(length / SHORTEST_PART, FEWEST_PARTS, MOST_PARTS);
    guint64 spans[MOST_PARTS] = {0};
    TimeParts parts = {(double)profile->from_ns, (double)length / count, .count = count,
                       .spans = spans};
    g_autoptr(GPtrArray) accounts = query_accounts(query, profile->recordings->pdata[0]);
    for (SeriesId id = SERIES_FIRST_COUNTER; id < SERIES_COUNT; id++)
        put_counter(put_array(object, series_types[id].name), parts, accounts, id);
    json_t *rows = put_array(object, "spans_ns");
    for (guint i = 0; i < count; i++)
        append_figure(rows, MAX(spans[i], (guint64)parts.width));
}
