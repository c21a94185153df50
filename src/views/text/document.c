#include "views/text/document.h"

#include "base/ranges.h"
#include "base/text.h"
#include "profile/totals.h"

static json_t *text_value(const char *text)
{
    g_autofree char *valid = text ? text_valid(text) : NULL;
    return valid ? json_string_nocheck(valid) : json_null();
}

void put_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text_value(text));
}

void put_new_text(json_t *object, const char *key, char *text)
{
    put_text(object, key, text);
    g_free(text);
}

void put_integer(json_t *object, const char *key, gboolean is_known, gint64 value)
{
    json_object_set_new(object, key, is_known ? json_integer(value) : json_null());
}

void put_real(json_t *object, const char *key, gboolean is_known, double value)
{
    json_object_set_new(object, key, is_known ? json_real(value) : json_null());
}

void put_figure(json_t *object, const char *key, guint64 figure)
{
    put_integer(object, key, figure != NOT_MEASURED, MIN(figure, G_MAXINT64));
}

void put_nonzero(json_t *object, const char *key, guint64 figure)
{
    put_figure(object, key, figure ? figure : NOT_MEASURED);
}

void put_share(json_t *object, const char *key, guint64 part, guint64 whole)
{
    gboolean known = part != NOT_MEASURED && whole != NOT_MEASURED && whole;
    put_real(object, key, known, (double)part / MAX(whole, 1));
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

const json_t *get_member(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    if (!member && g_str_has_suffix(key, "?")) {
        g_autofree char *name = g_strndup(key, strlen(key) - 1);
        member = json_object_get(object, name);
    } else if (!member && *key && object && !json_is_null(object)) {
        g_critical("a view asks for '%s', which its document lacks", key);
    }
    return json_is_null(member) ? NULL : member;
}

const char *get_text(const json_t *object, const char *key)
{
    return json_string_value(get_member(object, key));
}

guint64 get_figure(const json_t *object, const char *key)
{
    const json_t *value = get_member(object, key);
    return json_is_integer(value) ? (guint64)json_integer_value(value) : NOT_MEASURED;
}

const char *shown_name(const Query *query, const Frame *frame)
{
    return query->filter->full_names ? frame->full_name : frame->name;
}

const char *role_name(Role role)
{
    static const char *const names[] = {[ROLE_MARKER] = "marker",
                                        [ROLE_USER] = "user",
                                        [ROLE_SYSTEM] = "system",
                                        [ROLE_OPENMP] = "openmp",
                                        [ROLE_MPI] = "mpi"};
    return names[role];
}

void put_words(json_t *object, const char *key, char *const *words)
{
    json_t *array = put_array(object, key);
    for (; *words; words++)
        json_array_append_new(array, text_value(*words));
}

void put_process(json_t *object, const Process *process)
{
    put_integer(object, "rank", process->rank != NO_RANK, process->rank);
    put_nonzero(object, "pid", process->pid);
    put_text(object, "host", process->collector->host);
}

void put_frame_group(json_t *object, const FrameGroup *group)
{
    put_text(object, "name", group->name);
    put_text(object, "function", group->function);
    put_text(object, "file", group->file);
    put_nonzero(object, "line", group->line);
    put_text(object, "module", group->module ? group->module->path : NULL);
    put_figure(object, "address", group->location ? group->location->address : NOT_MEASURED);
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
    put_text(object, "function", frame ? shown_name(query, frame) : NULL);
    put_text(object, "file", frame ? frame->file : NULL);
    put_nonzero(object, "line", frame ? frame->line : 0);
    put_text(object, "module", module ? module->path : NULL);
}

void put_ranks(json_t *object, const char *key, GArray *ranks)
{
    put_new_text(object, key, ranks->len ? ranges_format(ranks) : NULL);
}

void append_note(json_t *array, const Note *note)
{
    json_t *row = append_object(array);
    put_text(row, "code", note->code);
    put_text(row, "text", note->text);
    put_flag(row, "warning", note->warning);
}

void put_notes(json_t *object, const GPtrArray *notes)
{
    json_t *rows = put_array(object, "notes");
    foreach(const Note, note, notes)
        append_note(rows, note);
}

void append_figure(json_t *array, guint64 figure)
{
    json_array_append_new(array, json_integer(MIN(figure, G_MAXINT64)));
}

/* Each `assay run` has its own scan. */
typedef struct {
    guint64 first_ns, last_ns, memory, peak;
} ScanTotals;

static ScanTotals sum_scans(const Query *query)
{
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);
    ScanTotals scans = {NOT_MEASURED, NOT_MEASURED, 0, 0};
    gboolean may_overlap = TRUE;
    foreach(const Process, process, query->processes) {
        const Collector *collector = process->collector;
        if (!collector->scan_memory || !g_hash_table_add(met, (gpointer)collector))
            continue;
        scans.first_ns = MIN(scans.first_ns, collector->scan_ns);
        scans.last_ns = figure_max(scans.last_ns, collector->scan_ns);
        guint64 highest = MAX(collector->highest_memory, collector->scan_memory);
        scans.memory += collector->scan_memory;
        may_overlap &=
            collector->account.peak_memory != NOT_MEASURED && query_has_collector(query, collector);
        scans.peak += profile_is_whole_time(query->profile)
                          ? figure_max(highest, account_memory_floor(&collector->account))
                          : highest;
    }
    /* Shared pages pass from rank to rank, and may be in the peaks of several. */
    if (may_overlap && g_hash_table_size(met) > 1 && query->profile->recordings->len == 1)
        scans.peak = MIN(scans.peak, MAX(scans.memory, query_totals(query).peak_memory));
    return scans;
}

gboolean scan_is_near_peak(const Query *query)
{
    ScanTotals scans = sum_scans(query);
    return scans.memory >= scans.peak / 2;
}

static void put_scans(json_t *object, const Query *query)
{
    ScanTotals scans = sum_scans(query);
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
    if (metric->type.flags & METRIC_IS_SCANNED)
        put_scans(object, query);
    return total;
}

void print_json(const json_t *document, FILE *file)
{
    /* In ASCII, so that no control character of a name reaches a terminal. */
    json_dumpf(document, file, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    fputc('\n', file);
}
