#include "html/values.h"

#include "base/containers.h"
#include "views/text/document.h"

#include <math.h>

/* Aims a little low, so that few rounds of pruning are needed. */
#define CAUTION 0.9

static GArray *new_lane(void)
{
    return g_array_new(FALSE, FALSE, sizeof(PageValue));
}

static GPtrArray *new_lanes(guint count)
{
    GPtrArray *lanes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (lanes->len < count)
        g_ptr_array_add(lanes, new_lane());
    return lanes;
}

PageValues *page_values_new(Dimensions *dimensions, Paths *paths)
{
    PageValues *values = g_new(PageValues, 1);
    *values = (PageValues){dimensions, paths, .lanes = new_lanes(dimensions->lane_count)};
    return values;
}

void page_values_free(PageValues *values)
{
    g_ptr_array_unref(values->lanes);
    g_free(values);
}

void page_values_add(PageValues *values, guint32 thread, PageValue value)
{
    g_array_append_val(values->lanes->pdata[values->dimensions->lanes[thread]], value);
    values->count++;
    values->weight += fabs((double)value.amount);
}

gboolean metric_has_steps(const Metric *metric)
{
    guint64 stepped = 0, whole = 0;
    for (guint i = 0; i < metric->steps->len; i++)
        stepped += g_array_index(metric->steps, FlowStep, i).value;
    for (guint i = 0; i < metric->samples->len; i++)
        whole += g_array_index(metric->samples, Sample, i).value;
    return stepped && stepped == whole;
}

/* Adds up the values that differ in nothing but their amounts. */
typedef struct {
    IdTable runs, indices;
    guint32 run_count;
} ValueMerger;

static void merger_clear(ValueMerger *merger)
{
    id_table_clear(&merger->runs);
    id_table_clear(&merger->indices);
    *merger = (ValueMerger){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ValueMerger, merger_clear)

static void merge(ValueMerger *merger, GArray *lane, PageValue value)
{
    guint32 *run = id_table_at(&merger->runs, id_pair(value.region, value.interval));
    if (!*run)
        *run = ++merger->run_count;
    guint32 *index = id_table_at(&merger->indices, id_pair(*run, value.path));
    if (*index)
        g_array_index(lane, PageValue, *index - 1).amount += value.amount;
    else
        *index = g_array_append_val(lane, value)->len;
}

static GPtrArray *project(const PageValues *values, Resolution resolution)
{
    GPtrArray *lanes = new_lanes(resolution.by_lane ? values->lanes->len : 1);
    g_autofree guint32 *snapped = g_new0(guint32, values->dimensions->intervals->len);
    g_auto(ValueMerger) merger = {0};
    foreach(const GArray, own, values->lanes) {
        if (resolution.by_lane)
            merger_clear(&merger);
        for (guint i = 0; i < own->len; i++) {
            PageValue value = g_array_index(own, PageValue, i);
            guint32 *interval = &snapped[value.interval];
            if (resolution.by_time && !*interval)
                *interval =
                    resolution.time_parts
                        ? dimensions_snap(values->dimensions, value.interval, resolution.time_parts)
                        : value.interval;
            value.interval = *interval;
            merge(&merger, lanes->pdata[resolution.by_lane ? own_index : 0], value);
        }
    }
    return lanes;
}

/* `weights` is indexed by path, and has those of one lane, each with its callees'. */
typedef struct {
    Paths *paths;
    double *weights;
    GArray *weighed; /* of paths, the heaviest first */
} PathWeights;

static int heaviest_first(gconstpointer left, gconstpointer right, gpointer weights)
{
    return COMPARE(((double *)weights)[*(const guint32 *)right],
                   ((double *)weights)[*(const guint32 *)left]);
}

static void weigh(PathWeights *known, const GArray *lane)
{
    for (guint i = 0; i < known->weighed->len; i++)
        known->weights[g_array_index(known->weighed, guint32, i)] = 0;
    g_array_set_size(known->weighed, 0);
    for (guint i = 0; i < lane->len; i++) {
        const PageValue *value = &g_array_index(lane, PageValue, i);
        for (guint32 path = value->path; value->amount && path != ROOT_PATH;
             path = paths_parent(known->paths, path)) {
            if (known->weights[path] == 0)
                g_array_append_val(known->weighed, path);
            known->weights[path] += fabs((double)value->amount);
        }
    }
    g_array_sort_with_data(known->weighed, heaviest_first, known->weights);
}

/* Keeps the paths that weigh more than `limit`. */
static GArray *cut_at(const PathWeights *known, const GArray *lane, double limit)
{
    GArray *kept = new_lane();
    g_auto(ValueMerger) merger = {0};
    for (guint i = 0; i < lane->len; i++) {
        PageValue value = g_array_index(lane, PageValue, i);
        guint32 path = value.path;
        while (path != ROOT_PATH && known->weights[path] <= limit)
            path = paths_parent(known->paths, path);
        value.path = path == value.path ? path : paths_pruned_under(known->paths, path);
        merge(&merger, kept, value);
    }
    return kept;
}

static GArray *prune(PathWeights *known, const GArray *lane, gsize room)
{
    weigh(known, lane);
    if (!known->weighed->len)
        return new_lane();
    for (gsize count = MIN(room, known->weighed->len - 1);;) {
        GArray *kept =
            cut_at(known, lane, known->weights[g_array_index(known->weighed, guint32, count)]);
        if (kept->len <= room || !count)
            return kept;
        count = (gsize)(CAUTION * count * room / kept->len);
        g_array_unref(kept);
    }
}

static int shortest_first(gconstpointer left, gconstpointer right)
{
    return COMPARE((**(GArray * *const *)left)->len, (**(GArray * *const *)right)->len);
}

/* What the short lanes leave of their parts goes to the long ones. */
static gboolean prune_lanes(Paths *paths, GPtrArray *lanes, gsize room)
{
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (guint i = 0; i < lanes->len; i++)
        g_ptr_array_add(order, &lanes->pdata[i]);
    g_ptr_array_sort(order, shortest_first);
    g_autofree double *weights = g_new0(double, paths_count(paths));
    g_autoptr(GArray) weighed = g_array_new(FALSE, FALSE, sizeof(guint32));
    PathWeights known = {paths, weights, weighed};
    gboolean is_pruned = FALSE;
    foreach(GArray *, lane, order) {
        gsize part = room / (order->len - lane_index);
        if ((*lane)->len > part) {
            g_autoptr(GArray) whole = *lane;
            *lane = prune(&known, whole, part);
            is_pruned = TRUE;
        }
        room -= MIN(room, (*lane)->len);
    }
    return is_pruned;
}

static int by_run(gconstpointer left, gconstpointer right)
{
    const PageValue *a = left, *b = right;
    return a->region != b->region ? COMPARE(a->region, b->region)
                                  : COMPARE(a->interval, b->interval);
}

/* A run is [lane, region, from_ns, to_ns, [path, value, path, value...]]. */
static void append_runs(json_t *runs, const PageValues *values, guint number, GArray *lane)
{
    g_array_sort(lane, by_run);
    json_t *pairs = NULL;
    for (guint i = 0; i < lane->len; i++) {
        const PageValue *value = &g_array_index(lane, PageValue, i);
        if (!i || by_run(value, value - 1)) {
            Interval time = g_array_index(values->dimensions->intervals, Interval, value->interval);
            pairs = json_array();
            json_array_append_new(
                runs, json_pack("[IIIIo]", (json_int_t)number, (json_int_t)value->region,
                                (json_int_t)time.from_ns, (json_int_t)time.to_ns, pairs));
        }
        if (!value->amount)
            continue;
        double share = fabs((double)value->amount) / values->weight;
        append_figure(pairs, values->paths ? paths_publish(values->paths, value->path, share)
                                           : value->path);
        json_array_append_new(pairs, json_integer(value->amount));
    }
}

gsize page_values_count(const PageValues *values, Resolution resolution)
{
    g_autoptr(GPtrArray) lanes = project(values, resolution);
    gsize count = 0;
    foreach(const GArray, lane, lanes)
        count += lane->len;
    return count;
}

gboolean page_values_put_table(const PageValues *values, Resolution resolution, json_t *table)
{
    g_autoptr(GPtrArray) lanes = project(values, resolution);
    gboolean is_pruned = values->paths && prune_lanes(values->paths, lanes, resolution.most_values);
    json_t *runs = put_array(table, "runs");
    foreach(GArray, lane, lanes)
        append_runs(runs, values, lane_index, lane);
    return is_pruned;
}

gboolean page_values_put_part(const PageValues *values, Resolution resolution, json_t *parts,
                              json_t *names)
{
    g_autofree char *name = g_strdup_printf("table%zu", json_object_size(parts));
    json_t *row = append_object(names);
    put_text(row, "part", name);
    put_flag(row, "by_lane", resolution.by_lane);
    put_flag(row, "by_time", resolution.by_time);
    return page_values_put_table(values, resolution, put_object(parts, name));
}
