/* The summary: one screen for someone who has just run a job. summary_text.c prints it. */
#include "views/summary/summary.h"

#include "analysis/measures/endings.h"
#include "base/ranges.h"
#include "base/units.h"
#include "defects/coverage.h"

#define ENOUGH_COMPLETE 0.99
#define ENOUGH_SAMPLED 0.9
#define NOTABLE_NO_CORE 0.25
#define ENOUGH_CPU_NS (NS_PER_SECOND / 2)

static void put_counts(json_t *document, const Query *query)
{
    g_autoptr(GArray) ranks = ranges_new();
    foreach(const Process, process, query->processes)
        if (process->rank != NO_RANK)
            ranges_add(ranks, process->rank);
    put_figure(document, "rank_count", ranges_count(ranks));
    put_figure(document, "process_count", query->processes->len);
}

static void note_sample_quality(const Query *query, Weight total, guint64 complete)
{
    if (total.samples < ENOUGH_SAMPLES)
        query_note(query, "few-samples", "%s: run for longer, or raise --rate",
                   total.samples ? "there are too few CPU samples for reliable shares"
                                 : "no CPU sample was taken");
    if (complete < ENOUGH_COMPLETE * total.samples) {
        g_autofree char *share = format_percent(1 - (double)complete / total.samples);
        query_note(query, "cut-stacks",
                   "the callers of %s of the CPU samples are not all known, so callers' totals "
                   "are too low; see [cut], [dropped] or [lost] in '--view tree'",
                   share);
    }
}

static void note_unsampled_time(const Query *query, guint64 sampled_ns, guint64 accounted_ns)
{
    const Filter *filter = query->filter;
    if (filter->focus || filter->ignore || filter->thread || query_filters_labels(query) ||
        !profile_is_whole_time(query->profile) || accounted_ns == NOT_MEASURED ||
        accounted_ns < ENOUGH_CPU_NS || sampled_ns >= ENOUGH_SAMPLED * accounted_ns)
        return;
    g_autofree char *share = format_percent(1 - (double)sampled_ns / accounted_ns);
    query_note(query, "unsampled-time",
               "%s of the CPU time has no samples: it went to loading programs, to starting and "
               "ending processes and threads, or to those that were not sampled",
               share);
}

/* Other work on the machine is no fault of the job's, but it makes the wall time misleading. */
static void put_crowding(json_t *document, const Study *study)
{
    double share = study_no_core_share(study);
    if (study->has_all_stacks && study_has_enough_work(study) && share >= NOTABLE_NO_CORE)
        put_real(document, "no_core_share", TRUE, share);
}

/* Those who profile a script look for its functions. */
static void note_interpreter(const Study *study)
{
    guint64 interpreted = 0;
    for (guint i = 0; i < study->paths->len; i++) {
        const CallPath *path = study_path(study, i);
        guint depth = 0;
        while (depth < path->depth && !frame_is(path->frames[depth], TRAIT_SCRIPT_LOOP))
            depth++;
        interpreted += depth < path->depth ? path->weight.value : 0;
    }
    if (interpreted > study->work_total.value / 2)
        query_note(study->query, "interpreted",
                   "stacks show the native code of Python and its extensions, not the script's "
                   "functions; '--by module' gives each extension's share");
}

static void put_cpu(json_t *cpu, Query *query, const Totals *totals)
{
    const Metric *metric = query_metric(query, METRIC_CPU);
    const char *reason = query_unmeasured(query, metric);
    Weight total = {NOT_MEASURED, NOT_MEASURED, 0};
    guint64 complete = NOT_MEASURED;
    const guint64 *usage = totals->usage;
    guint64 accounted_ns = figure_sum(usage[USAGE_USER], usage[USAGE_SYSTEM]);
    if (!reason) {
        total = query_total(query, metric);
        complete = count_complete_samples(query, metric);
        note_sample_quality(query, total, complete);
        note_unsampled_time(query, total.value, accounted_ns);
    }
    put_figure(cpu, "user_ns", usage[USAGE_USER]);
    put_figure(cpu, "system_ns", usage[USAGE_SYSTEM]);
    put_figure(cpu, "accounted_ns", accounted_ns);
    put_figure(cpu, "sampled_ns", total.value);
    put_figure(cpu, "samples", total.samples);
    put_share(cpu, "complete_share", complete, total.samples);
    put_text(cpu, "not_measured", reason);
}

static void put_sites(json_t *heap, Query *query, guint limit)
{
    static const MetricId ids[SITE_METRICS] = {METRIC_HEAP_PEAK, METRIC_ALLOCATED, METRIC_RESIDENT};
    static const char *const keys[SITE_METRICS] = {"peak", "allocated", "resident"};
    const Metric *metrics[SITE_METRICS];
    gboolean measured[SITE_METRICS];
    for (guint i = 0; i < SITE_METRICS; i++) {
        metrics[i] = query_metric(query, ids[i]);
        measured[i] = !query_unmeasured(query, metrics[i]);
    }
    measured[2] &= scan_is_near_peak(query);
    json_t *rows = put_array(heap, "sites");
    g_autoptr(GArray) sites = breakdown_sites(query, metrics, SITE_METRICS);
    guint count = 0;
    foreach_value(const Site, site, sites) {
        gboolean is_of_heap = site->weights[0].value || site->weights[1].value;
        if (!is_of_heap && !site->frame->location->module)
            continue;
        if (++count > limit && limit)
            continue;
        json_t *row = append_object(rows);
        put_site(row, query, site->frame);
        /* A site that only maps memory has no figures of the heap. */
        for (guint column = 0; column < SITE_METRICS; column++)
            put_figure(row, keys[column],
                       measured[column] && (is_of_heap || ids[column] == METRIC_RESIDENT)
                           ? site->weights[column].value
                           : NOT_MEASURED);
        put_nonzero(row, "largest_block", site->weights[1].largest);
    }
    put_figure(heap, "omitted_sites", count - rows_within(limit, count));
}

static void put_heap(json_t *heap, Query *query, guint limit)
{
    static const char *const keys[METRIC_TYPE_COUNT] = {
        [METRIC_HEAP_PEAK] = "peak",      [METRIC_HEAP_LIVE] = "live",
        [METRIC_ALLOCATED] = "allocated", [METRIC_ALLOCATIONS] = "allocations",
        [METRIC_TEMPORARY] = "temporary",
    };
    Metric **metrics = (Metric **)query->profile->metrics->pdata;
    for (MetricId id = 0; id < METRIC_TYPE_COUNT; id++)
        if (keys[id])
            put_figure(heap, keys[id],
                       query_unmeasured(query, metrics[id])
                           ? NOT_MEASURED
                           : query_total(query, metrics[id]).value);
    query_note_caveats(query, metrics[METRIC_HEAP_PEAK]);
    put_flag(heap, "sums_peaks", query_sums_several_peaks(query, metrics[METRIC_HEAP_PEAK]));
    put_flag(heap, "estimated", metrics[METRIC_HEAP_PEAK]->estimated);
    put_text(heap, "not_measured", query_unmeasured(query, metrics[METRIC_HEAP_PEAK]));
    put_sites(heap, query, limit);
}

static void put_events(json_t *events, Query *query)
{
    const GPtrArray *metrics = query->profile->metrics;
    for (guint i = METRIC_TYPE_COUNT; i < metrics->len; i++)
        put_metric(append_object(events), query, metrics->pdata[i]);
}

/* Only for a run with --calls. */
static void put_calls(json_t *document, Query *query)
{
    gboolean was_asked = FALSE;
    foreach(const Process, process, query->processes)
        was_asked |= process->collector->counts_calls;
    if (was_asked)
        put_metric(put_object(document, "calls"), query, query_metric(query, METRIC_CALLS));
    else
        put_text(document, "calls", NULL);
}

/* What the parts of the summary have met, which decides the command that it suggests. */
typedef struct {
    gboolean has_crash, has_stacks, ram_explains_end, has_awaited_rank, mpi_is_first;
} SummaryHints;

static gboolean has_measured(const Query *query, MetricId id)
{
    return !query_unmeasured(query, query_metric(query, id));
}

/* The call tree, of what killed the job or of an event that the user asked for; failing stacks, the
 * resources. */
static char *suggest_costs(const Query *query, SummaryHints hints)
{
    const GPtrArray *metrics = query->profile->metrics;
    const Metric *metric = query->metric;
    if (!query->filter->metric) {
        if (hints.ram_explains_end)
            metric = metrics->pdata[METRIC_RESIDENT];
        else if (has_measured(query, METRIC_SYSCALLS))
            return g_strdup("report --view syscalls");
        else if (has_measured(query, METRIC_CALLS))
            return g_strdup("report --view callers");
        else if (metrics->len > METRIC_TYPE_COUNT)
            metric = metrics->pdata[METRIC_TYPE_COUNT];
        else if (has_measured(query, METRIC_OFF_CPU))
            metric = metrics->pdata[METRIC_OFF_CPU];
        else if (hints.mpi_is_first)
            return g_strdup("report --view mpi");
        else if (hints.has_awaited_rank)
            return g_strdup("report --view ranks");
    }
    gboolean has_stacks = metric->samples->len && !query_unmeasured(query, metric);
    g_autofree char *name = text_shell_word(metric->type.name);
    return g_strconcat("report --view ", has_stacks ? "tree" : "resources",
                       metric == query->metric ? NULL : " --metric ", name, NULL);
}

static void put_next_command(json_t *document, const ViewRequest *request, SummaryHints hints)
{
    g_autofree char *action = hints.has_crash ? g_strdup("report --view crash")
                              : profile_is_check(request->query->profile)
                                  ? g_strdup("report --view errors")
                              : hints.has_stacks ? g_strdup("stacks")
                                                 : suggest_costs(request->query, hints);
    g_autofree char *arguments = text_shell_command(request->arguments);
    put_new_text(document, "next", g_strdup_printf("assay %s %s", action, arguments));
}

/* Whether the job did not end by itself, and not for its memory: it may have hung. */
static gboolean was_cut_short(const Query *query)
{
    gboolean cut_short = FALSE;
    foreach(const Process, process, query->processes) {
        const Collector *collector = process->collector;
        if (collector->killed_at_memory ||
            (collector->out_of_memory_kills && collector->out_of_memory_kills != NOT_MEASURED))
            return FALSE;
        cut_short |= collector->stop_reason || collector->ending.kind != ENDING_EXITED ||
                     was_struck(process);
    }
    return cut_short && profile_is_whole_time(query->profile);
}

/* A crash explains why the others wait, and where they are. */
static SummaryHints put_trouble(json_t *document, const ViewRequest *request,
                                const Balance *balance)
{
    Query *query = request->query;
    const Collector *stopped = first_stopped(query);
    put_stop(document, query);
    SummaryHints hints = {.has_crash = put_crashes(document, request) > 0};
    put_waiting(document, query, balance);
    hints.has_awaited_rank = balance && balance->awaited;
    put_array(document, "stacks");
    if ((stopped && stopped->stop_reason == STOP_TIMED_OUT) ||
        (!hints.has_crash && was_cut_short(query)))
        hints.has_stacks = put_stacks(document, request) > 0;
    return hints;
}

/* Another tool's file tells nothing of the run but its costs, which a web page has by itself. */
static void build_import_summary(const ViewRequest *request, json_t *document)
{
    g_autoptr(Study) study = study_new(request->query);
    put_findings(document, request, study);
    put_run(document, request->query);
    if (request->medium != MEDIUM_WEB_PAGE)
        put_flat(put_object(document, "functions"), request->query, request->limit, FALSE);
}

static void build_recording_summary(const ViewRequest *request, json_t *document)
{
    Query *query = request->query;
    g_autoptr(Study) study = study_new(query);
    Totals totals = study->totals;
    const char *first_view = put_findings(document, request, study);
    put_run(document, query);
    put_job(document, query);
    put_endings(document, query);
    put_counts(document, query);
    put_figure(document, "wall_ns", totals.wall_ns);
    put_figure(document, "peak_memory", totals.peak_memory);
    put_figure(document, "peak_rss", totals.usage[USAGE_PEAK_RSS]);
    put_cpu(put_object(document, "cpu"), query, &totals);
    put_crowding(document, study);
    note_interpreter(study);
    put_busiest_programs(document, query);
    SummaryHints hints = put_trouble(document, request, study->balance);
    hints.mpi_is_first = g_strcmp0(first_view, "mpi") == 0;
    put_efficiency(document, study);
    put_metric(put_object(document, "off_cpu"), query, query_metric(query, METRIC_OFF_CPU));
    put_calls(document, query);
    put_syscalls(put_object(document, "syscalls"), query, request->limit);
    put_flag(document, "has_timers", query->profile->timers->len > 0);
    put_flag(document, "has_marks", query->profile->marks->len > 0);
    put_events(put_array(document, "events"), query);
    put_flat(put_object(document, "functions"), query, request->limit, TRUE);
    put_heap(put_object(document, "heap"), query, request->limit);
    hints.ram_explains_end =
        put_memory(put_object(document, "memory"), query, request->limit, totals.wall_ns);
    put_next_command(document, request, hints);
}

static void build_summary(const ViewRequest *request, json_t *document)
{
    const Profile *profile = request->query->profile;
    (!profile_holds(profile, HOLDS_COSTS) ? build_resource_summary
     : !profile_holds(profile, HOLDS_RUN) ? build_import_summary
                                          : build_recording_summary)(request, document);
}

const View summary_view = {
    .name = "summary",
    .summary = "one screen: findings, how the run ended, time, memory, top functions",
    .build = build_summary,
    .print = print_summary,
    .text_rows = SUMMARY_TEXT_ROWS,
    .needs = HOLDS_COSTS,
    .prints_notes = TRUE,
};
