/*
 * Each collector's best scan is from its own peak. Where those together hold more than the job ever
 * did, they are brought to one moment: that of the job's peak.
 */
#include "base/containers.h"
#include "base/ranges.h"
#include "load/passes.h"

/* Of the peak. Scans are estimates, so an excess up to this is not worth a second load. */
#define SLIGHT_EXCESS 0.05
#define NEAR_LIMIT 0.9

/* Empty if there is nothing to do. Older recordings' scans add up to RSS, which has no such bound.
 */
static GPtrArray *collectors_among(const Profile *profile, const Filter *filter)
{
    GPtrArray *chosen = g_ptr_array_new();
    if (!filter || filter->pid || profile->recordings->len != 1)
        return chosen;
    const Recording *recording = profile->recordings->pdata[0];
    foreach(Collector, collector, recording->collectors)
        if (collector->account.peak_memory != NOT_MEASURED &&
            (!filter->ranks || ranges_contain(filter->ranks, collector->rank)))
            g_ptr_array_add(chosen, collector);
    return chosen;
}

static void raise_peak(guint64 time_ns, const guint64 *values, gpointer data)
{
    Point *peak = data;
    if (values[SERIES_MEMORY] != NOT_MEASURED && values[SERIES_MEMORY] > peak->value)
        *peak = (Point){time_ns, values[SERIES_MEMORY]};
}

/* What a rank held when it met a limit by itself matters more than the job's peak. */
static const Collector *nearest_to_limit(const GPtrArray *collectors)
{
    const Collector *nearest = NULL;
    double highest = NEAR_LIMIT;
    foreach(const Collector, collector, collectors) {
        if (!collector->memory_limit || !collector->scan_memory)
            continue;
        double share = (double)MAX(collector->highest_limited, collector->killed_at_memory) /
                       collector->memory_limit;
        if (share >= highest) {
            highest = share;
            nearest = collector;
        }
    }
    return nearest;
}

static guint64 excess_at(const Collector *collector, guint64 time_ns)
{
    guint64 held = account_level_at(&collector->account, SERIES_MEMORY, time_ns);
    return collector->scan_memory - MIN(collector->scan_memory, held);
}

ScanMoment scan_moment_find(const Profile *profile, const Filter *filter)
{
    g_autoptr(GPtrArray) collectors = collectors_among(profile, filter);
    g_autoptr(GPtrArray) accounts = g_ptr_array_new();
    guint64 scanned = 0, excess = 0;
    foreach(Collector, collector, collectors) {
        g_ptr_array_add(accounts, &collector->account);
        scanned += collector->scan_memory;
    }
    Point peak = {0, 0};
    accounts_sum(accounts, profile->from_ns, raise_peak, &peak);
    if (!peak.value || scanned <= peak.value)
        return (ScanMoment){NOT_MEASURED, FALSE};
    const Collector *limited = nearest_to_limit(collectors);
    guint64 time_ns = limited ? MAX(limited->scan_ns, profile->from_ns) : peak.time_ns;
    foreach(const Collector, collector, collectors)
        excess += excess_at(collector, time_ns);
    return (ScanMoment){time_ns, collectors->len > 1 && excess > SLIGHT_EXCESS * peak.value};
}

/* `parts` has the part to keep of each collector that is cut. */
static void cut_samples(Profile *profile, MetricId id, GHashTable *parts)
{
    Metric *metric = profile->metrics->pdata[id];
    Sample *samples = (Sample *)metric->samples->data;
    guint kept = 0;
    for (guint i = 0; i < metric->samples->len; i++) {
        Process *process = profile_process_of(profile, &samples[i]);
        const double *part = g_hash_table_lookup(parts, process->collector);
        if (part && !process->collector->scan_memory) {
            g_hash_table_insert(metric->unmeasured, process, ABSENT_FROM_SCAN);
            continue;
        }
        if (part && id == METRIC_RESIDENT)
            samples[i].value = (guint64)(samples[i].value * *part);
        samples[kept++] = samples[i];
    }
    g_array_set_size(metric->samples, kept);
}

void scans_cut_to(Profile *profile, const Filter *filter, ScanMoment moment)
{
    if (moment.time_ns == NOT_MEASURED)
        return;
    g_autoptr(GPtrArray) collectors = collectors_among(profile, filter);
    g_autoptr(GHashTable) parts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    foreach(Collector, collector, collectors) {
        guint64 excess = excess_at(collector, moment.time_ns);
        if (!excess)
            continue;
        double *part = g_new(double, 1);
        *part = 1 - (double)excess / collector->scan_memory;
        g_hash_table_insert(parts, collector, part);
        collector->scan_memory -= excess;
    }
    cut_samples(profile, METRIC_RESIDENT, parts);
    cut_samples(profile, METRIC_UNTOUCHED, parts);
}
