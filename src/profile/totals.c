#include "profile/totals.h"

#include "base/containers.h"
#include "base/units.h"

GPtrArray *query_accounts(const Query *query, const Recording *recording)
{
    GPtrArray *accounts = g_ptr_array_new();
    foreach(Collector, collector, recording->collectors) {
        if (query_has_collector(query, collector)) {
            g_ptr_array_add(accounts, &collector->account);
            continue;
        }
        foreach(Process, process, collector->processes)
            if (query_has_process(query, process))
                g_ptr_array_add(accounts, &process->account);
    }
    return accounts;
}

static void raise_peak(G_GNUC_UNUSED guint64 time_ns, const guint64 *values, gpointer data)
{
    guint64 *peak = data;
    *peak = figure_max(*peak, values[SERIES_MEMORY]);
}

static guint64 highest_memory(const GPtrArray *accounts, guint64 from_ns)
{
    guint64 peak = NOT_MEASURED;
    accounts_sum(accounts, from_ns, raise_peak, &peak);
    return peak;
}

/* For a time before `after`. A counter is taken to rise evenly, as on the page's timeline. */
static guint64 value_between(Point before, Point after, guint64 time_ns)
{
    if (time_ns <= before.time_ns || after.value <= before.value)
        return before.value;
    return before.value + (guint64)((double)(after.value - before.value) *
                                    (time_ns - before.time_ns) / (after.time_ns - before.time_ns));
}

void range_add_point(const Profile *profile, Account *account, SeriesId id, Point point)
{
    const GArray *series = account->series[id];
    Point last =
        series ? g_array_index(series, Point, series->len - 1) : (Point){account->start_ns, 0};
    const guint64 ends[] = {profile->from_ns, profile->to_ns};
    for (gsize i = 0; series_types[id].kind != SERIES_IS_LEVEL && i < G_N_ELEMENTS(ends); i++)
        if (last.time_ns < ends[i] && ends[i] < point.time_ns)
            account_add_point(account, id, (Point){ends[i], value_between(last, point, ends[i])},
                              profile->from_ns);
    if (point.time_ns <= profile->to_ns)
        account_add_point(account, id, point, profile->from_ns);
}

static guint64 counter_at(const Account *account, SeriesId id, guint64 final, guint64 time_ns)
{
    Point before = {account->start_ns, 0};
    foreach_value(const Point, point, account->series[id]) {
        if (point->time_ns > time_ns)
            return value_between(before, *point, time_ns);
        before = *point;
    }
    if (account->end_ns == NOT_MEASURED)
        return before.value;
    Point end = {account->end_ns, figure_max(before.value, final)};
    return end.time_ns > time_ns ? value_between(before, end, time_ns) : end.value;
}

guint64 rise_in_range(const Profile *profile, const Account *account, SeriesId id, guint64 final)
{
    if (!account->series[id])
        return NOT_MEASURED;
    guint64 before = profile->from_ns ? counter_at(account, id, final, profile->from_ns) : 0;
    guint64 after = counter_at(account, id, final, profile->to_ns);
    return after - MIN(before, after);
}

static void add_usage(const Profile *profile, const Account *account, guint64 *usage)
{
    const guint64 *own = account->usage;
    if (profile_is_whole_time(profile)) {
        for (UsageId id = 0; id < USAGE_COUNT; id++)
            usage[id] = (id == USAGE_PEAK_RSS ? figure_max : figure_sum)(usage[id], own[id]);
        return;
    }
    usage[USAGE_USER] = figure_sum(usage[USAGE_USER],
                                   rise_in_range(profile, account, SERIES_USER, own[USAGE_USER]));
    usage[USAGE_SYSTEM] = figure_sum(
        usage[USAGE_SYSTEM], rise_in_range(profile, account, SERIES_SYSTEM, own[USAGE_SYSTEM]));
}

static guint64 wall_time(const Profile *profile, const Recording *recording,
                         const GPtrArray *accounts)
{
    guint64 start = G_MAXUINT64, end = 0;
    foreach(const Account, account, accounts) {
        start = MIN(start, account->start_ns);
        end = MAX(end, MIN(account->end_ns, recording->duration_ns));
    }
    start = MAX(start, profile->from_ns);
    end = MIN(end, profile->to_ns);
    return !recording->duration_ns ? NOT_MEASURED : end > start ? end - start : 0;
}

Totals query_totals(const Query *query)
{
    const Profile *profile = query->profile;
    Totals totals = {.wall_ns = NOT_MEASURED, .peak_memory = NOT_MEASURED};
    for (UsageId id = 0; id < USAGE_COUNT; id++)
        totals.usage[id] = NOT_MEASURED;
    guint64 floor = NOT_MEASURED;
    foreach(const Recording, recording, profile->recordings) {
        g_autoptr(GPtrArray) accounts = query_accounts(query, recording);
        foreach(const Account, account, accounts)
            add_usage(profile, account, totals.usage);
        totals.wall_ns = figure_sum(totals.wall_ns, wall_time(profile, recording, accounts));
        totals.peak_memory =
            figure_max(totals.peak_memory, highest_memory(accounts, profile->from_ns));
        foreach(const Account, account, accounts)
            floor = figure_max(floor, account_memory_floor(account));
    }
    if (!profile_is_whole_time(profile))
        return totals;
    guint64 *largest = &totals.usage[USAGE_PEAK_RSS];
    foreach(const Process, process, query->processes) {
        *largest = figure_max(*largest, process->account.usage[USAGE_PEAK_RSS]);
        floor = figure_max(floor, account_memory_floor(&process->account));
    }
    /* A spike between two readings shows only in the high-water mark. */
    totals.peak_memory = figure_max(totals.peak_memory, floor);
    return totals;
}

guint64 query_resolution(const Query *query)
{
    guint64 longest_ns = 0;
    foreach(const Process, process, query->processes)
        longest_ns = MAX(longest_ns, process->collector->resolution_ns);
    return longest_ns;
}

void query_note_resolution(const Query *query)
{
    guint64 ns = query_resolution(query),
            range_ns = query->profile->to_ns - query->profile->from_ns;
    if (!ns)
        return;
    g_autofree char *length = format_duration(ns);
    query_note(
        query, "coarse-time", "--time has a resolution of %s here: %s", length,
        !range_ns ? "a level is the last that was stored before that moment"
        : range_ns < ns
            ? "the range is shorter, so its figures are those of the time around it"
            : "a stored interval that it cuts counts in proportion, whenever the work was done");
}
