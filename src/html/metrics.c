/* The metrics of a page, with the stacks that it filters by itself. */
#include "html/parts.h"

#include "analysis/measures/activity.h"
#include "base/containers.h"
#include "base/text.h"
#include "html/values.h"
#include "profile/breakdown.h"
#include "profile/call_graph.h"
#include "views/text/document.h"

/* What limits them is the time that a browser takes to draw a flame graph of them. */
#define VALUES_OF_CHOSEN_METRIC 240000
#define VALUES_OF_OTHER_METRICS 240000
#define VALUES_OF_HEAP_HISTORY 80000
#define VALUES_OF_AN_MPI_METRIC 30000
#define MANY_LANES 1024
#define MOST_FUNCTIONS 10000
#define MOST_LABEL_VALUES 200

typedef struct {
    Query *query;
    Dimensions *dimensions;
    Paths *paths;
    json_t *parts;
    guint32 *intervals; /* the page's numbers of the profile's; NULL if time is not kept */
} PartsBuilder;

static gboolean has_steps(const PartsBuilder *builder, const Metric *metric)
{
    return builder->intervals && metric_has_steps(metric);
}

/* With `states`, a value has an activity in the place of its path. */
static PageValues *gather(const PartsBuilder *builder, const Metric *metric, gboolean by_time,
                          const StackState *states)
{
    PageValues *values = page_values_new(builder->dimensions, states ? NULL : builder->paths);
    for (guint i = 0; i < (by_time ? metric->steps : metric->samples)->len; i++) {
        const FlowStep *step = by_time ? &g_array_index(metric->steps, FlowStep, i) : NULL;
        const Sample *sample = &g_array_index(metric->samples, Sample, step ? step->sample : i);
        guint32 stack = sample->value ? query_shown_stack(builder->query, metric, sample) : 0;
        guint32 path = paths_of_stack(builder->paths, metric, stack);
        if (path == ROOT_PATH)
            continue;
        guint32 region = profile_label(builder->query->profile, sample->labels, LABEL_REGION);
        PageValue value = {dimensions_region(builder->dimensions, region),
                           step && builder->intervals ? builder->intervals[step->interval]
                                                      : NO_INTERVAL,
                           states ? states[sample->stack].activity : path,
                           MIN(step ? step->value : sample->value, G_MAXINT64)};
        page_values_add(values, sample->thread, value);
    }
    return values;
}

/* The page draws the other two over time for each rank. */
static gboolean is_minor_in_mpi(const Metric *metric)
{
    return metric->type.flags & METRIC_IS_OF_MPI && metric->id != METRIC_MPI_TIME &&
           metric->id != METRIC_MPI_WAIT;
}

/*
 * One table, if it fits. Else the page gets one for each kind of question, since a table that
 * tells less apart has room for more paths; it takes the first that can answer.
 */
static gboolean put_tables(const PartsBuilder *builder, json_t *names, const Metric *metric,
                           gsize room)
{
    /* For system calls --time counts the log's lines, and a share of an interval is far off that.
     */
    gboolean by_time = has_steps(builder, metric) && !metric_is_of_syscalls(metric);
    gboolean is_pruned = FALSE;
    g_autoptr(PageValues) values = gather(builder, metric, by_time, NULL);
    if (values->count > room && values->lanes->len > 1) {
        room /= by_time ? 3 : 2;
        is_pruned |= page_values_put_part(values, (Resolution){FALSE, by_time, TIME_PARTS, room},
                                          builder->parts, names);
        if (by_time)
            is_pruned |= page_values_put_part(values, (Resolution){TRUE, FALSE, 0, room},
                                              builder->parts, names);
        if (by_time && values->lanes->len > MANY_LANES && is_minor_in_mpi(metric))
            return is_pruned;
    }
    return page_values_put_part(values, (Resolution){TRUE, by_time, 0, room}, builder->parts,
                                names) ||
           is_pruned;
}

static void append_row(json_t *rows, const guint64 *figures, gsize count)
{
    json_t *row = json_array();
    for (gsize i = 0; i < count; i++)
        if (figures[i] == NOT_MEASURED)
            json_array_append_new(row, json_null());
        else
            append_figure(row, figures[i]);
    json_array_append_new(rows, row);
}

static void put_calls(const PartsBuilder *builder, json_t *object, const Metric *metric,
                      const CallGraph *graph)
{
    json_t *edges = put_array(object, "edges"), *lines = put_array(object, "call_lines");
    foreach(const GraphEdge, edge, graph->edges)
        append_row(edges,
                   (guint64[]){paths_publish_function(builder->paths, edge->caller->frame),
                               paths_publish_function(builder->paths, edge->callee->frame),
                               edge->weight.value, edge->calls},
                   4);
    const GPtrArray *locations = builder->query->profile->locations;
    for (guint i = 0; i < metric->calls->len; i++) {
        const Call *call = &g_array_index(metric->calls, Call, i);
        const Location *caller = locations->pdata[call->caller],
                       *callee = locations->pdata[call->callee];
        const Frame *from = &caller->frames[caller->frame_count - 1],
                    *to = &callee->frames[callee->frame_count - 1];
        if (from->file && builder->query->thread_chosen[call->thread] &&
            query_group(builder->query, from) != query_group(builder->query, to))
            append_row(lines, (guint64[]){paths_publish_place(builder->paths, from), call->value},
                       2);
    }
}

/* The functions' costs, where the page cannot work them out from its stacks. */
static void put_graph(const PartsBuilder *builder, json_t *row, const Metric *metric)
{
    g_autofree char *name = g_strdup_printf("graph%zu", json_object_size(builder->parts));
    put_text(row, "graph", name);
    json_t *object = put_object(builder->parts, name), *rows = put_array(object, "functions");
    g_autoptr(CallGraph) graph = call_graph_new(builder->query, metric);
    gboolean of_pairs = !profile_holds(builder->query->profile, HOLDS_STACKS);
    foreach(const GraphNode, node, graph->nodes)
        if (of_pairs || node_index < MOST_FUNCTIONS)
            append_row(rows,
                       (guint64[]){paths_publish_function(builder->paths, node->frame),
                                   node->self.value, node->total.value, node->calls},
                       4);
    put_figure(object, "omitted", graph->nodes->len - json_array_size(rows));
    if (of_pairs)
        put_calls(builder, object, metric, graph);
}

static void put_unmeasured(json_t *reasons, const Query *query, const Metric *metric)
{
    foreach(const Process, process, query->processes) {
        const char *reason = g_hash_table_lookup(metric->unmeasured, process);
        g_autofree char *number = reason ? g_strdup_printf("%u", process_index) : NULL;
        if (reason)
            put_text(reasons, number, reason);
    }
}

/* The largest values of one label, unless no sample has it. */
static void append_label_table(json_t *tables, const Query *query, const Metric *metric, LabelId id)
{
    Filter filter = *query->filter;
    filter.by = BY_LABEL + id;
    g_autoptr(Query) by_label = query_new_beside(query, &filter, NULL);
    g_autoptr(GArray) costs = breakdown_flat(by_label, metric);
    const FrameGroup *none =
        query_group(by_label, profile_leaf(query->profile, query->profile->no_label)->frames);
    if (!costs->len || (costs->len == 1 && g_array_index(costs, Cost, 0).group == none))
        return;
    json_t *table = append_object(tables), *rows = put_array(table, "rows");
    put_text(table, "label", label_names[id]);
    for (guint i = 0; i < MIN(costs->len, MOST_LABEL_VALUES); i++) {
        json_t *row = append_object(rows);
        put_text(row, "name", g_array_index(costs, Cost, i).group->name);
        put_figure(row, "value", g_array_index(costs, Cost, i).self.value);
    }
    put_figure(table, "omitted", costs->len - json_array_size(rows));
}

/* The page filters by region itself, and under --by LABEL that label's values are its stacks. */
static void put_labels(json_t *row, const Query *query, const Metric *metric)
{
    json_t *names = put_array(row, "labels"), *tables = put_array(row, "by_label");
    for (LabelId id = 0; id < LABEL_COUNT; id++) {
        if (!(metric->type.labels & 1u << id))
            continue;
        json_array_append_new(names, json_string(label_names[id]));
        if (id != LABEL_REGION && query->filter->by != BY_LABEL + id)
            append_label_table(tables, query, metric, id);
    }
}

static void append_metric(const PartsBuilder *builder, json_t *rows, const Metric *metric,
                          gsize room)
{
    Query *query = builder->query;
    json_t *row = append_object(rows);
    put_metric(row, query, metric);
    put_flag(row, "sums_peaks", query_sums_several_peaks(query, metric));
    put_unmeasured(put_object(row, "unmeasured"), query, metric);
    put_labels(row, query, metric);
    gboolean is_pruned = put_tables(builder, put_array(row, "tables"), metric, room);
    put_flag(row, "pruned", is_pruned);
    if (is_pruned || !profile_holds(query->profile, HOLDS_STACKS))
        put_graph(builder, row, metric);
}

/* A heap that was all freed in the end still has something to show in a range of time. */
static gboolean has_something(const PartsBuilder *builder, const Metric *metric)
{
    return query_total(builder->query, metric).value ||
           (metric->id == METRIC_HEAP_LIVE && builder->intervals &&
            builder->query->profile->heap_history->len);
}

/* The chosen one is first. */
static void put_metrics(const PartsBuilder *builder, json_t *rows)
{
    Query *query = builder->query;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    foreach(Metric, metric, query->metrics)
        if (metric != query->metric && query_can_group(query, metric) &&
            !query_unmeasured(query, metric) && has_something(builder, metric))
            g_ptr_array_add(others, metric);
    if (!query_unmeasured(query, query->metric))
        append_metric(builder, rows, query->metric, VALUES_OF_CHOSEN_METRIC);
    /* Those of MPI must not take the room of the rest. */
    guint sharing = 0;
    foreach(const Metric, metric, others)
        sharing += !(metric->type.flags & METRIC_IS_OF_MPI);
    foreach(const Metric, metric, others)
        append_metric(builder, rows, metric,
                      metric->type.flags & METRIC_IS_OF_MPI
                          ? VALUES_OF_AN_MPI_METRIC
                          : VALUES_OF_OTHER_METRICS / MAX(sharing, 1));
}

static void put_activities(const PartsBuilder *builder, const char *part, const PageValues *values,
                           gboolean by_time)
{
    json_t *table = put_object(builder->parts, part), *names = put_array(table, "names");
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        json_array_append_new(names, json_string(activity_keys[activity]));
    page_values_put_table(values, (Resolution){.by_lane = TRUE, .by_time = by_time}, table);
}

/* Appends a name that is new. */
static guint32 number_of_call(GHashTable *numbers, json_t *names, const char *call)
{
    if (!g_hash_table_contains(numbers, call)) {
        g_autofree char *name = text_valid(call);
        g_hash_table_insert(numbers, (gpointer)call, GUINT_TO_POINTER(json_array_size(names)));
        json_array_append_new(names, json_string_nocheck(name));
    }
    return lookup_uint(numbers, call);
}

/* By activity and by MPI call, with the time off a core, which is known for the whole run only. */
static void put_thread_times(const PartsBuilder *builder, const StackState *states)
{
    static const MetricId ids[] = {METRIC_CPU, METRIC_OFF_CPU, METRIC_WAITS};
    g_autoptr(PageValues) values = page_values_new(builder->dimensions, NULL);
    g_autoptr(PageValues) calls = page_values_new(builder->dimensions, NULL);
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    json_t *of_mpi = put_object(builder->parts, "mpi_times"), *names = put_array(of_mpi, "names");
    for (gsize i = 0; i < G_N_ELEMENTS(ids); i++) {
        g_autoptr(GPtrArray) samples =
            query_samples(builder->query, query_metric(builder->query, ids[i]));
        foreach(const Sample, sample, samples) {
            const StackState *state = &states[sample->stack];
            PageValue value = {0, NO_INTERVAL, state->activity, MIN(sample->value, G_MAXINT64)};
            page_values_add(values, sample->thread, value);
            if (!state->mpi_call)
                continue;
            value.path = number_of_call(numbers, names, state->mpi_call);
            page_values_add(calls, sample->thread, value);
        }
    }
    put_activities(builder, "thread_times", values, FALSE);
    page_values_put_table(calls, (Resolution){.by_lane = TRUE}, of_mpi);
}

/* Apart from the paths, because pruning would hide the frames that tell it. */
static void put_activity(const PartsBuilder *builder)
{
    const Profile *profile = builder->query->profile;
    const Metric *cpu = profile->metrics->pdata[METRIC_CPU];
    if (!has_steps(builder, cpu))
        return;
    g_autofree StackState *states = profile_stack_states(profile);
    g_autoptr(PageValues) values = gather(builder, cpu, TRUE, states);
    put_activities(builder, "activity", values, TRUE);
    put_thread_times(builder, states);
}

static void put_heap_history(const PartsBuilder *builder)
{
    const Profile *profile = builder->query->profile;
    const Metric *live = profile->metrics->pdata[METRIC_HEAP_LIVE];
    g_autoptr(PageValues) values = page_values_new(builder->dimensions, builder->paths);
    for (guint i = 0; i < profile->heap_history->len; i++) {
        const HeapChange *change = &g_array_index(profile->heap_history, HeapChange, i);
        guint32 path = builder->query->thread_chosen[change->thread] && change->bytes
                           ? paths_of_stack(builder->paths, live, change->stack)
                           : ROOT_PATH;
        Interval moment = {change->time_ns, change->time_ns};
        if (path != ROOT_PATH)
            page_values_add(values, change->thread,
                            (PageValue){0, dimensions_interval(builder->dimensions, moment), path,
                                        change->bytes});
    }
    if (!values->count)
        return;
    /* Leaves room for some paths at each moment of each lane. */
    guint parts = CLAMP(VALUES_OF_HEAP_HISTORY / 8 / values->lanes->len, 8, TIME_PARTS);
    Resolution resolution = {TRUE, TRUE, values->count > VALUES_OF_HEAP_HISTORY ? parts : 0,
                             VALUES_OF_HEAP_HISTORY};
    json_t *table = put_object(builder->parts, "heap");
    page_values_put_table(values, resolution, table);
    put_nonzero(table, "time_parts", resolution.time_parts);
}

void put_metric_parts(json_t *parts, const ViewRequest *request, gboolean over_time)
{
    Query *query = request->query;
    const GArray *own = query->profile->intervals;
    json_t *code = put_object(parts, "code");
    g_autoptr(Dimensions) dimensions = dimensions_new(query, put_object(parts, "dimensions"));
    g_autoptr(Paths) paths = paths_new(query, code);
    g_autofree guint32 *intervals = over_time ? g_new(guint32, own->len) : NULL;
    for (guint i = 0; intervals && i < own->len; i++)
        intervals[i] = dimensions_interval(dimensions, g_array_index(own, Interval, i));

    PartsBuilder builder = {query, dimensions, paths, parts, intervals};
    put_metrics(&builder, put_array(parts, "metrics"));
    put_mpi_part(parts, request, dimensions, intervals);
    if (over_time) {
        put_activity(&builder);
        if (query->filter->by < BY_LABEL)
            put_heap_history(&builder);
    }
    if (!request->omits_source) {
        g_autoptr(GPtrArray) lines = paths_published_lines(paths);
        put_excerpts(put_object(parts, "sources"), query, lines);
    }
}
