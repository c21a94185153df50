/* Makes a document's values into words and figures for people. */
#include "base/units.h"
#include "views/text/printer.h"

#include <string.h>

#define MOST_RANK_COLUMNS 40

const char *or_not_measured(const char *text)
{
    return text ? text : "not measured";
}

const char *show_text(G_GNUC_UNUSED TextPrinter *out, const json_t *object, const char *key)
{
    return get_text(object, key);
}

const char *show_basename(TextPrinter *out, const json_t *object, const char *key)
{
    const char *path = get_text(object, key);
    return path ? printer_keep(out, g_path_get_basename(path)) : NULL;
}

char *format_amount(MetricUnit unit, gboolean is_estimate, guint64 value)
{
    g_autofree char *text = unit == UNIT_NANOSECONDS ? format_duration(value)
                            : unit == UNIT_BYTES     ? format_size(value)
                                                     : format_count(value);
    return is_estimate ? g_strconcat("~", text, NULL) : g_steal_pointer(&text);
}

static const char *show_amount(TextPrinter *out, guint64 value, MetricUnit unit,
                               gboolean is_estimate)
{
    return value == NOT_MEASURED ? NULL
                                 : printer_keep(out, format_amount(unit, is_estimate, value));
}

const char *show_id(TextPrinter *out, const json_t *object, const char *key)
{
    guint64 id = get_figure(object, key);
    return id == NOT_MEASURED ? NULL : printer_format(out, "%" G_GUINT64_FORMAT, id);
}

const char *show_count(TextPrinter *out, const json_t *object, const char *key)
{
    return show_amount(out, get_figure(object, key), UNIT_COUNT, FALSE);
}

const char *show_nonzero_count(TextPrinter *out, const json_t *object, const char *key)
{
    return get_figure(object, key) ? show_count(out, object, key) : NULL;
}

const char *show_size(TextPrinter *out, const json_t *object, const char *key)
{
    return show_amount(out, get_figure(object, key), UNIT_BYTES, FALSE);
}

const char *show_duration(TextPrinter *out, const json_t *object, const char *key)
{
    return show_amount(out, get_figure(object, key), UNIT_NANOSECONDS, FALSE);
}

const char *show_share(TextPrinter *out, const json_t *object, const char *key)
{
    const json_t *share = get_member(object, key);
    return json_is_real(share) ? printer_keep(out, format_percent(json_real_value(share))) : NULL;
}

const char *show_estimated_size(TextPrinter *out, const json_t *object, const char *key)
{
    return show_amount(out, get_figure(object, key), UNIT_BYTES, TRUE);
}

const char *show_estimated_duration(TextPrinter *out, const json_t *object, const char *key)
{
    return show_amount(out, get_figure(object, key), UNIT_NANOSECONDS, TRUE);
}

static const char *show_estimated_count(TextPrinter *out, const json_t *object, const char *key)
{
    return show_amount(out, get_figure(object, key), UNIT_COUNT, TRUE);
}

Show show_for_metric(const json_t *document)
{
    const char *unit = get_text(document, "unit");
    gboolean estimated = get_flag(document, "estimated");
    if (g_str_equal(unit, metric_unit_name(UNIT_NANOSECONDS)))
        return estimated ? show_estimated_duration : show_duration;
    if (g_str_equal(unit, metric_unit_name(UNIT_BYTES)))
        return estimated ? show_estimated_size : show_size;
    return estimated ? show_estimated_count : show_count;
}

const char *show_place(TextPrinter *out, const json_t *site, const char *key)
{
    const char *file = show_basename(out, site, key), *line = show_id(out, site, "line");
    if (!file)
        return show_basename(out, site, "module");
    return line ? printer_format(out, "%s:%s", file, line) : file;
}

const char *describe_scan(TextPrinter *out, const json_t *document)
{
    const char *first = show_duration(out, document, "first_scan_ns?");
    if (!first)
        return NULL;
    const char *last = show_duration(out, document, "last_scan_ns");
    const char *when =
        g_str_equal(first, last)
            ? printer_format(out, "at %s", first)
            : printer_format(out, "in the ranks' scans between %s and %s", first, last);
    const char *share = show_share(out, document, "share_of_peak");
    return share ? printer_format(out, "%s (%s of the peak)", when, share) : when;
}

const char *describe_metric(TextPrinter *out, const json_t *document)
{
    const char *title = get_text(document, "title"), *reason = get_text(document, "not_measured");
    if (reason)
        return printer_format(out, "%s: not measured: %s", title, reason);
    const char *total = or_not_measured(show_for_metric(document)(out, document, "total"));
    guint64 samples = get_figure(document, "samples");
    if (samples != NOT_MEASURED)
        return printer_format(out, "%s: %s in %s", title, total,
                              printer_keep(out, format_counted(samples, "sample")));
    gboolean estimated = get_flag(document, "estimated");
    const char *scan = describe_scan(out, document);
    if (scan)
        return printer_format(out, "%s %s: %s (~ marks an estimate)", title, scan, total);
    if (!estimated)
        return printer_format(out, "%s: %s", title, total);
    gboolean is_time = show_for_metric(document) == show_estimated_duration;
    return printer_format(out, "%s: %s (~ marks an estimate from sampled %s)", title, total,
                          is_time ? "messages" : "allocations");
}

char *format_counted(guint64 count, const char *noun)
{
    g_autofree char *number = format_count(count);
    return g_strdup_printf("%s %s%s", number, noun, count == 1 ? "" : "s");
}

char *format_command(char *const *words)
{
    g_autoptr(GPtrArray) valid = g_ptr_array_new_with_free_func(g_free);
    for (; *words; words++)
        g_ptr_array_add(valid, text_valid(*words));
    g_ptr_array_add(valid, NULL);
    return valid->len > 1 ? text_shell_command((const char *const *)valid->pdata) : NULL;
}

const char *show_command(TextPrinter *out, const json_t *object, const char *key)
{
    g_autofree char **words = g_new0(char *, get_length(object, key) + 1);
    foreach_row(word, get_member(object, key))
        words[word_index] = (char *)json_string_value(word);
    return printer_keep(out, format_command(words));
}

char *format_ranks(const char *list)
{
    if (!list || !*list)
        return NULL;
    g_autofree char *clipped = text_clipped(list, MOST_RANK_COLUMNS);
    return g_strdup_printf("rank%s %s", strpbrk(list, ",-") ? "s" : "", clipped);
}

const char *show_ranks(TextPrinter *out, const json_t *object, const char *key)
{
    return printer_keep(out, format_ranks(get_text(object, key)));
}

const char *describe_thread(TextPrinter *out, const json_t *object)
{
    const char *rank = show_id(out, object, "rank"), *host = get_text(object, "host");
    const char *pid = show_id(out, object, "pid"), *tid = show_id(out, object, "tid");
    const char *name = get_text(object, "thread_name");
    GString *text = g_string_new(NULL);
    if (rank)
        g_string_printf(text, "rank %s%s%s, ", rank, host ? " on " : "", host ? host : "");
    g_string_append_printf(text, "process %s", pid ? pid : "unknown");
    if (tid)
        g_string_append(text, g_strcmp0(tid, pid) == 0 ? ", main thread"
                                                       : printer_format(out, ", thread %s", tid));
    if (name && *name)
        g_string_append_printf(text, " (%s)", name);
    return printer_keep(out, g_string_free(text, FALSE));
}

gboolean hosts_differ(const json_t *rows)
{
    foreach_row(row, rows)
        if (g_strcmp0(get_text(row, "host"), get_text(json_array_get(rows, 0), "host")) != 0)
            return TRUE;
    return FALSE;
}

gboolean any_has_several(const json_t *rows, const char *key)
{
    foreach_row(row, rows)
        if (get_integer(row, key) > 1)
            return TRUE;
    return FALSE;
}

void print_more(TextPrinter *out, guint64 count, const char *more)
{
    if (count)
        printer_printf(out, "... and %s %s; '--limit 0' shows all",
                       printer_keep(out, format_count(count)), more);
}
