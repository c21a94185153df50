/*
 * Chooses a file's scan of RAM: the one with the most memory in the range of time, or failing any,
 * the last before it. If a certain time is wanted, it is one of the two around that.
 */
#include "base/containers.h"
#include "load/records/loader.h"

#define NO_SCAN "there is no scan of RAM: the first comes after 50 ms, if the program allows it"
#define ALIKE 0.03

static void add_samples(FileLoader *loader, GArray *samples, const Assay__Values *values)
{
    Sample sample = {.thread = loader_thread(loader, values->thread)->thread->index,
                     .labels = loader_labels(loader, values)};
    guint32 id = 0;
    for (gsize i = 0; i < MIN(values->n_stack_steps, values->n_values); i++) {
        sample.stack = loader_stack(loader, id += values->stack_steps[i]);
        sample.value = values->values[i];
        g_array_append_val(samples, sample);
    }
}

/*
 * Scans are compared with what other ranks counted of the same pages. Of two that are alike in
 * that, the one from when more ranks had them is better: the ranks' scans then add up.
 */
static gboolean beats_best(const FileLoader *loader, guint64 memory, guint64 ceded)
{
    double used = (double)memory + ceded,
           best = (double)loader->collector->scan_memory + loader->scan_ceded;
    double more_ceded = (double)ceded - loader->scan_ceded;
    return used >= best * (more_ceded > ALIKE * best    ? 1 - ALIKE
                           : more_ceded < -ALIKE * best ? 1 + ALIKE
                                                        : 1);
}

/* A scan follows each change of memory, so a later one is better only if it is more alike. */
static gboolean shows_wanted_time(const Collector *collector, guint64 time_ns, guint64 memory)
{
    guint64 wanted_ns = collector->scan_wanted_ns;
    if (time_ns <= wanted_ns)
        return TRUE;
    double held = (double)account_level_at(&collector->account, SERIES_MEMORY, wanted_ns);
    return ABS(memory - held) < ABS(collector->scan_memory - held);
}

void load_scan(FileLoader *loader, const Assay__Scan *scan)
{
    Collector *collector = loader->collector;
    guint64 time_ns = loader_time(loader, scan->time_ns), memory = MAX(scan->memory, 1);
    if (time_ns > loader->profile->to_ns)
        return;
    load_fillings(loader, scan);
    gboolean has_one_in_range =
        collector->scan_memory && collector->scan_ns >= loader->profile->from_ns;
    gboolean is_better = collector->scan_wanted_ns
                             ? loader->scanned_ns <= collector->scan_wanted_ns &&
                                   shows_wanted_time(collector, time_ns, memory)
                             : !has_one_in_range || beats_best(loader, memory, scan->ceded);
    loader->scanned_ns = time_ns;
    if (collector->scan_memory && !is_better)
        return;
    collector->scan_ns = time_ns;
    collector->scan_memory = memory;
    loader->scan_ceded = scan->ceded;
    g_array_set_size(loader->resident, 0);
    g_array_set_size(loader->untouched, 0);
    for (gsize i = 0; i < scan->n_values; i++) {
        MetricId id = metric_numbered(scan->values[i]->metric);
        if (id == METRIC_RESIDENT)
            add_samples(loader, loader->resident, scan->values[i]);
        else if (id == METRIC_UNTOUCHED)
            add_samples(loader, loader->untouched, scan->values[i]);
    }
}

static const char *why_not_scanned(const Collector *collector, const Process *process)
{
    const Account *life = &process->account;
    if (!collector->scan_memory)
        return NO_SCAN;
    if (collector->scan_ns < life->start_ns || life->end_ns < collector->scan_ns)
        return ABSENT_FROM_SCAN;
    foreach(const Image, image, process->images)
        if (image->watch != WATCH_AGENT && image->start_ns <= collector->scan_ns &&
            collector->scan_ns <= image->end_ns)
            return "Assay's agent was not in the program";
    return ABSENT_FROM_SCAN;
}

void scans_finish(FileLoader *loader)
{
    Profile *profile = loader->profile;
    Metric *resident = profile->metrics->pdata[METRIC_RESIDENT],
           *untouched = profile->metrics->pdata[METRIC_UNTOUCHED];
    g_array_append_vals(resident->samples, loader->resident->data, loader->resident->len);
    g_array_append_vals(untouched->samples, loader->untouched->data, loader->untouched->len);
    g_autoptr(GHashTable) scanned = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < loader->resident->len; i++)
        g_hash_table_add(scanned,
                         profile_process_of(profile, &g_array_index(loader->resident, Sample, i)));
    foreach(Process, process, loader->collector->processes) {
        if (g_hash_table_contains(scanned, process))
            continue;
        const char *reason = loader->has_run && !loader->heap_on
                                 ? HEAP_WAS_OFF(loader)
                                 : why_not_scanned(loader->collector, process);
        g_hash_table_insert(resident->unmeasured, process, (gpointer)reason);
        g_hash_table_insert(untouched->unmeasured, process, (gpointer)reason);
    }
}
