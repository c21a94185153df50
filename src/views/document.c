#include "views/document.h"

#include "base/containers.h"
#include "base/ranges.h"
#include "base/text.h"

static json_t *text_value(const char *text)
{
    g_autofree char *valid = text ? text_valid(text) : NULL;
    return valid ? json_string_nocheck(valid) : json_null();
}

void put_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text_value(text));
}

void put_figure(json_t *object, const char *key, guint64 figure)
{
    json_object_set_new(
        object, key, figure == NOT_MEASURED ? json_null() : json_integer(MIN(figure, G_MAXINT64)));
}

void put_nonzero(json_t *object, const char *key, guint64 figure)
{
    put_figure(object, key, figure ? figure : NOT_MEASURED);
}

void put_share(json_t *object, const char *key, guint64 part, guint64 whole)
{
    gboolean known = part != NOT_MEASURED && whole != NOT_MEASURED && whole;
    json_object_set_new(object, key, known ? json_real((double)part / whole) : json_null());
}

void put_flag(json_t *object, const char *key, gboolean flag)
{
    json_object_set_new(object, key, json_boolean(flag));
}

json_t *put_object(json_t *object, const char *key)
{
    json_t *member = json_object();
    json_object_set_new(object, key, member);
    return member;
}

json_t *put_array(json_t *object, const char *key)
{
    json_t *member = json_array();
    json_object_set_new(object, key, member);
    return member;
}

json_t *append_object(json_t *array)
{
    json_t *member = json_object();
    json_array_append_new(array, member);
    return member;
}

const char *get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

guint64 get_figure(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? (guint64)json_integer_value(value) : NOT_MEASURED;
}

gboolean get_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

void put_words(json_t *object, const char *key, char *const *words)
{
    json_t *array = put_array(object, key);
    for (; *words; words++)
        json_array_append_new(array, text_value(*words));
}

void put_ending(json_t *object, Ending ending)
{
    static const char *const names[] = {
        [ENDING_UNKNOWN] = "unknown",     [ENDING_RUNNING] = "running",
        [ENDING_EXITED] = "exited",       [ENDING_SIGNALLED] = "signalled",
        [ENDING_LAST_SEEN] = "last-seen", [ENDING_LEFT_RUNNING] = "left-running",
    };
    guint64 code = (guint32)ending.code;
    put_text(object, "ending", names[ending.kind]);
    put_figure(object, "exit_status", ending.kind == ENDING_EXITED ? code : NOT_MEASURED);
    put_figure(object, "signal", ending.kind == ENDING_SIGNALLED ? code : NOT_MEASURED);
    put_flag(object, "core_dumped", ending.core_dumped);
    put_flag(object, "killed_by_parent", ending.killed_by_parent);
}

void put_process(json_t *object, const Process *process)
{
    put_figure(object, "rank", process->rank == NO_RANK ? NOT_MEASURED : (guint64)process->rank);
    put_nonzero(object, "pid", process->pid);
    put_text(object, "host", process->collector->host);
}

void put_label(json_t *object, const Label *label)
{
    put_text(object, "name", label->name);
    put_text(object, "function", label->function);
    put_text(object, "file", label->file);
    put_nonzero(object, "line", label->line);
    put_text(object, "module", label->module ? label->module->path : NULL);
    put_figure(object, "address", label->location ? label->location->address : NOT_MEASURED);
}

void put_costs(json_t *object, Weight self, Weight total, const Metric *metric, Weight whole)
{
    put_figure(object, "self", self.value);
    put_figure(object, "total", total.value);
    put_share(object, "self_share", self.value, whole.value);
    put_share(object, "total_share", total.value, whole.value);
    put_figure(object, "self_samples", metric->counts_samples ? self.samples : NOT_MEASURED);
    put_figure(object, "total_samples", metric->counts_samples ? total.samples : NOT_MEASURED);
}

void put_site(json_t *object, const Query *query, const Frame *frame)
{
    const Module *module = frame ? frame->location->module : NULL;
    put_text(object, "function",
             !frame                      ? NULL
             : query->filter->full_names ? frame->full_name
                                         : frame->name);
    put_text(object, "file", frame ? frame->file : NULL);
    put_nonzero(object, "line", frame ? frame->line : 0);
    put_text(object, "module", module ? module->path : NULL);
}

void put_ranks(json_t *object, const char *key, GArray *ranks)
{
    g_autofree char *list = ranks->len ? ranges_format(ranks) : NULL;
    put_text(object, key, list);
}

void append_note(json_t *array, const Note *note)
{
    json_t *row = append_object(array);
    put_text(row, "code", note->code);
    put_text(row, "text", note->text);
    put_flag(row, "warning", note->warning);
}

void append_figure(json_t *array, guint64 figure)
{
    json_array_append_new(array, json_integer(MIN(figure, G_MAXINT64)));
}

/* Each `assay run` has its own scan. */
typedef struct {
    guint64 first_ns, last_ns, memory, peak;
} Scans;

static Scans sum_scans(const Query *query)
{
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);
    Scans scans = {NOT_MEASURED, NOT_MEASURED, 0, 0};
    foreach(const Process, process, query->processes) {
        const Collector *collector = process->collector;
        if (!collector->scan_memory || !g_hash_table_add(met, (gpointer)collector))
            continue;
        scans.first_ns = MIN(scans.first_ns, collector->scan_ns);
        scans.last_ns = figure_max(scans.last_ns, collector->scan_ns);
        guint64 highest = MAX(collector->highest_memory, collector->scan_memory);
        scans.memory += collector->scan_memory;
        scans.peak += profile_is_whole_time(query->profile)
                          ? figure_max(highest, collector->account.usage[USAGE_PEAK_RSS])
                          : highest;
    }
    return scans;
}

gboolean scan_is_near_peak(const Query *query)
{
    Scans scans = sum_scans(query);
    return scans.memory >= scans.peak / 2;
}

static void put_scans(json_t *object, const Query *query)
{
    Scans scans = sum_scans(query);
    put_figure(object, "first_scan_ns", scans.first_ns);
    put_figure(object, "last_scan_ns", scans.last_ns);
    put_share(object, "share_of_peak", scans.memory,
              query->profile->from_ns == query->profile->to_ns ? 0 : scans.peak);
}

Weight put_metric(json_t *object, Query *query, const Metric *metric)
{
    const char *reason = query_unmeasured(query, metric);
    Weight total = reason ? (Weight){NOT_MEASURED, NOT_MEASURED, 0} : query_total(query, metric);
    query_note_caveats(query, metric);
    put_text(object, "metric", metric->type.name);
    put_text(object, "title", metric->type.title);
    put_text(object, "unit", metric_unit_name(metric->type.unit));
    put_flag(object, "estimated", metric->estimated);
    put_figure(object, "total", total.value);
    put_figure(object, "samples", metric->counts_samples ? total.samples : NOT_MEASURED);
    put_text(object, "not_measured", reason);
    if (metric->is_scanned)
        put_scans(object, query);
    return total;
}

typedef struct {
    Ending ending;
    GArray *ranks; /* empty for programs that are no rank */
    guint count;
} EndingGroup;

static void free_group(gpointer data)
{
    g_array_unref(((EndingGroup *)data)->ranks);
    g_free(data);
}

static void add_ending(GPtrArray *groups, Ending ending, gint64 rank)
{
    EndingGroup *group = NULL;
    foreach(EndingGroup, other, groups)
        if (other->ending.kind == ending.kind && other->ending.code == ending.code &&
            other->ending.core_dumped == ending.core_dumped &&
            other->ending.killed_by_parent == ending.killed_by_parent &&
            (other->ranks->len == 0) == (rank == NO_RANK))
            group = other;
    if (!group) {
        group = APPEND_NEW(EndingGroup, groups);
        *group = (EndingGroup){ending, ranges_new(), 0};
    }
    group->count++;
    if (rank != NO_RANK)
        ranges_add(group->ranks, rank);
}

static void add_endings_under(GPtrArray *groups, const Query *query, const Collector *collector)
{
    gboolean whole = query_has_collector(query, collector);
    if (whole)
        add_ending(groups, collector->ending, collector->rank);
    foreach(const Process, process, collector->processes) {
        const Process *parent = process->parent;
        if (!query_has_process(query, process))
            continue;
        /* Under `assay run -- mpirun`, a rank is a process that the launcher started. */
        gboolean starts_rank = parent && process->rank != parent->rank;
        if (starts_rank || (!whole && !query_has_process(query, parent)))
            add_ending(groups, process->ending, process->rank);
    }
}

static int rarest_first(gconstpointer a, gconstpointer b)
{
    const EndingGroup *left = *(EndingGroup *const *)a, *right = *(EndingGroup *const *)b;
    int order = COMPARE(left->ending.killed_by_parent, right->ending.killed_by_parent);
    return order ? order : COMPARE(left->count, right->count);
}

void put_endings(json_t *object, const Query *query)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(free_group);
    foreach(const Recording, recording, query->profile->recordings)
        foreach(const Collector, collector, recording->collectors)
            add_endings_under(groups, query, collector);
    g_ptr_array_sort(groups, rarest_first);
    json_t *rows = put_array(object, "endings");
    foreach(const EndingGroup, group, groups) {
        json_t *row = append_object(rows);

        put_ending(row, group->ending);
        put_ranks(row, "ranks", group->ranks);
        put_figure(row, "count", group->count);
    }
}

void put_stop(json_t *object, const Query *query)
{
    const Collector *first = NULL;
    foreach(const Process, process, query->processes) {
        const Collector *collector = process->collector;
        /* The first rank to time out makes the launcher terminate the rest. */
        if (collector->stop_reason &&
            (!first || collector->stop_reason > first->stop_reason ||
             (collector->stop_reason == first->stop_reason && collector->stop_ns < first->stop_ns)))
            first = collector;
    }
    put_text(object, "stopped_by",
             !first                                 ? NULL
             : first->stop_reason == STOP_TIMED_OUT ? "--timeout"
                                                    : "SIGTERM");
    put_figure(object, "stopped_ns", first ? first->stop_ns : NOT_MEASURED);
}

static char **command_of(const Query *query)
{
    static char *none[] = {NULL};
    foreach(const Process, process, query->processes) {
        const Collector *collector = process->collector;
        char **command = query_has_collector(query, collector) && *collector->command
                             ? collector->command
                             : process->command;
        if (*command)
            return command;
    }
    foreach(const Recording, recording, query->profile->recordings)
        foreach(const Collector, collector, recording->collectors)
            return collector->command;
    return none;
}

void put_run(json_t *object, const Query *query)
{
    put_words(object, "command", command_of(query));
    json_t *rows = put_array(object, "recordings");
    foreach(const Recording, recording, query->profile->recordings) {
        json_t *row = append_object(rows);
        put_text(row, "path", recording->path);
        put_text(row, "run_id", recording->run_id);
        put_nonzero(row, "start_unix_ns", recording->start_unix_ns);
        put_figure(row, "duration_ns", recording->duration_ns);
        put_nonzero(row, "rank_count", recording->rank_count);
    }
}

void print_json(const json_t *document, FILE *file)
{
    /* In ASCII, so that no control character of a name reaches a terminal. */
    json_dumpf(document, file, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    fputc('\n', file);
}

static int heaviest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE(*(const guint64 *)b, *(const guint64 *)a);
}

Cutoff cutoff_for(GArray *weights, guint limit, json_t *document)
{
    gboolean all = !limit || weights->len <= limit;
    put_figure(document, "omitted_rows", all ? 0 : weights->len - limit);
    if (all)
        return (Cutoff){0, weights->len};
    g_array_sort(weights, heaviest_first);
    Cutoff cutoff = {g_array_index(weights, guint64, limit - 1), 0};
    for (guint i = 0; i < limit; i++)
        cutoff.ties += g_array_index(weights, guint64, i) == cutoff.threshold;
    return cutoff;
}

gboolean cutoff_admits(Cutoff *cutoff, guint64 weight)
{
    if (weight != cutoff->threshold || !cutoff->ties)
        return weight > cutoff->threshold;
    cutoff->ties--;
    return TRUE;
}
