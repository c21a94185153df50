/* The job was killed for its memory, or came close to that. */
#include "analysis/measures/endings.h"
#include "analysis/measures/nodes.h"
#include "analysis/rules/rules.h"

/* Of the limit. The rest is what a slightly larger input, or the kernel's own needs, would take. */
#define NEAR 0.9

typedef struct {
    const Collector *collector;
    guint64 peak;
    guint sharers; /* the `assay run`s whose memory that is */
} MemoryUse;

static double share_of(MemoryUse use)
{
    return use.collector && use.collector->memory_limit
               ? (double)use.peak / use.collector->memory_limit
               : 0;
}

static MemoryUse use_of(const Study *study, const Collector *collector)
{
    guint64 peak = MAX(collector->highest_limited, collector->killed_at_memory);
    /* What passes all readings is a spike of anonymous pages, which any limit covers. */
    guint64 floor = account_memory_floor(&collector->account);
    if (profile_is_whole_time(study->query->profile) && floor > collector->highest_memory)
        peak = figure_max(peak, floor);
    return (MemoryUse){collector, peak, 1};
}

static void raise_peak(G_GNUC_UNUSED guint64 time_ns, const guint64 *values, gpointer use)
{
    ((MemoryUse *)use)->peak = figure_max(((MemoryUse *)use)->peak, values[SERIES_MEMORY]);
}

/* The batch system's limit is for all ranks on a host, unless they passed it together and lived. */
static MemoryUse shared_use(const Study *study, const JobNode *node)
{
    MemoryUse use = {node_first(node), 0, node->collectors->len};
    g_autoptr(GPtrArray) accounts = g_ptr_array_new();
    guint64 most = 0, outside = 0;
    foreach(Collector, collector, node->collectors) {
        if (collector->memory_limit != use.collector->memory_limit ||
            g_strcmp0(collector->memory_limit_source, "--limit-memory") == 0)
            return (MemoryUse){0};
        g_ptr_array_add(accounts, &collector->account);
        most += collector->highest_limited;
        outside += memory_outside_limit(collector);
    }
    if (use.collector->memory_limit && most >= NEAR * use.collector->memory_limit)
        accounts_sum(accounts, study->query->profile->from_ns, raise_peak, &use);
    use.peak -= MIN(outside, use.peak);
    return share_of(use) <= 1 / NEAR ? use : (MemoryUse){0};
}

static MemoryUse closest_use(const Study *study, const Collector *killed)
{
    g_autoptr(GPtrArray) hosts = nodes_of(study, NODE_BY_HOST);
    MemoryUse closest = killed ? use_of(study, killed) : (MemoryUse){0};
    foreach(const JobNode, node, hosts) {
        if (killed && !g_ptr_array_find(node->collectors, killed, NULL))
            continue;
        MemoryUse shared = shared_use(study, node);
        closest = share_of(shared) > share_of(closest) ? shared : closest;
        foreach(const Collector, collector, node->collectors)
            if (!killed && share_of(use_of(study, collector)) > share_of(closest))
                closest = use_of(study, collector);
    }
    return closest;
}

static const char *say_use(Study *study, MemoryUse use)
{
    const Collector *collector = use.collector;
    const char *peak = say(study, "%s reached %s",
                           use.sharers > 1 ? say(study, "The %u ranks on %s together", use.sharers,
                                                 say_name(study, collector->host ?: "one host"))
                                           : "Its memory",
                           say_size(study, use.peak));
    if (!collector->memory_limit)
        return use.peak ? say(study, "%s; no limit is known, so the machine itself ran out.", peak)
                        : "Its memory was not measured.";
    return say(study, "%s, against a limit of %s (%s).", peak,
               say_size(study, collector->memory_limit),
               say_name(study, collector->memory_limit_source ?: "unknown"));
}

static const Collector *killed_for_memory(const Query *query)
{
    const Collector *killed = first_killed(query);
    return killed && kill_cause(killed) != KILL_BY_OTHER && killed->last_ns <= query->profile->to_ns
               ? killed
               : NULL;
}

/* A kill that takes the collector too leaves nobody to ask the kernel for its cause. */
static gboolean stops_at_its_peak(const Study *study, const Collector *collector)
{
    const GArray *series = collector->account.series[SERIES_MEMORY];
    return collector->ending.kind == ENDING_UNKNOWN && !collector->stop_reason && series &&
           series->len && collector->last_ns <= study->query->profile->to_ns &&
           g_array_index(series, Point, series->len - 1).value >= NEAR * collector->highest_memory;
}

typedef struct {
    guint64 outside; /* the hugetlb pages that the limit leaves out, and that have no line yet */
    gboolean omits_hugetlb;
    guint64 in_files; /* in RAM, and in no mapping that has a line */
    LineCosts *lines;
} Holders;

static void add_holder(guint32 stack, const GPtrArray *frames, Weight weight, gpointer data)
{
    Holders *holders = data;
    CallPath path = {stack, weight, (const Frame *const *)frames->pdata, frames->len};
    const Frame *leaf = frames->pdata[frames->len - 1];
    if (frame_is_marker(leaf, MARKER_SHARED))
        holders->in_files += weight.value;
    else if (holders->omits_hugetlb && frame_is_marker(leaf, MARKER_HUGETLB))
        holders->outside -= MIN(holders->outside, weight.value);
    else
        line_costs_add(holders->lines, own_frame(&path), weight.value);
}

/* The line that holds the most of what the limit covers. NULL if none does, or if files do. */
static const Frame *largest_holder(Study *study, const Metric *metric, gboolean *is_in_files)
{
    g_autoptr(LineCosts) lines = line_costs_new();
    g_autoptr(GPtrArray) collectors = chosen_collectors(study->query);
    Holders holders = {.lines = lines};
    foreach(const Collector, collector, collectors)
        holders.outside += memory_outside_limit(collector);
    holders.omits_hugetlb = holders.outside > 0;
    if (!query_unmeasured(study->query, metric))
        query_each_stack(study->query, metric, add_holder, &holders);
    FunctionCost largest = line_costs_take(lines);
    *is_in_files = holders.in_files > largest.value + holders.outside;
    return *is_in_files ? NULL : largest.frame;
}

gboolean find_memory_limit(Study *study, Finding *finding)
{
    const Collector *killed = killed_for_memory(study->query);
    MemoryUse use = closest_use(study, killed);
    if (!use.collector || (!killed && share_of(use) < NEAR))
        return FALSE;
    finding->rank = killed ? killed->rank : use.sharers > 1 ? NO_RANK : use.collector->rank;
    const char *who =
        finding->rank == NO_RANK ? "The job" : say(study, "Rank %" G_GINT64_FORMAT, finding->rank);
    if (!killed && stops_at_its_peak(study, use.collector))
        finding->title =
            say(study, "%s was last seen at %s of its memory limit, and may have been killed.", who,
                say_share(study, share_of(use)));
    else if (!killed)
        finding->title = say(study, "%s used %s of the memory that it may have.", who,
                             say_share(study, share_of(use)));
    else if (kill_cause(killed) == KILL_BY_LIMIT)
        finding->title = say(study, "%s was killed when it passed --limit-memory.", who);
    else
        finding->title = say(study, "%s was killed by the kernel for lack of memory.", who);
    finding->severity = killed ? SEVERITY_FATAL : SEVERITY_WARNING;
    finding->evidence = say_use(study, use);

    MetricId id = query_unmeasured(study->query, study_metric(study, METRIC_RESIDENT))
                      ? METRIC_HEAP_PEAK
                      : METRIC_RESIDENT;
    gboolean is_in_files;
    finding->place = largest_holder(study, study_metric(study, id), &is_in_files);
    finding->advice = say(
        study, "%s, %s.",
        found_by(study, find_growth) || found_by(study, find_runaway)
            ? "It was still growing, so a higher limit may only delay the end. Hold less"
            : "Ask for more memory or more nodes, or hold less",
        finding->place ? say_where(study, "starting with ", finding->place)
        : is_in_files  ? "starting with its shared memory and its files in tmpfs, such as /dev/shm"
                       : "for example with a smaller problem");
    finding->cost_bytes = use.peak ? use.peak : NOT_MEASURED;
    finding->cost_share = killed ? 1 : MIN(share_of(use), 1);
    finding->view = finding->place || is_in_files ? "tree" : "resources";
    finding->metric = finding->place || is_in_files ? study_metric(study, id) : NULL;
    return TRUE;
}
