#include "base/containers.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "formats/formats.h"

#include <errno.h>
#include <unistd.h>

static char *describe_formats(void)
{
    GString *text = g_string_new("Formats:\n");
    for (const Format *const *format = formats; *format; format++)
        g_string_append_printf(text, "  %-11s %s\n", (*format)->name, (*format)->summary);
    return g_string_free(text, FALSE);
}

static gboolean is_traced(const Query *query)
{
    foreach(const Process, process, query->processes)
        if (process->collector->is_traced)
            return TRUE;
    return FALSE;
}

static gboolean write_out(const Reading *reading, const Format *format, const char *path,
                          GError **error)
{
    Query *query = reading->query;
    if (!profile_supports(query->profile, format->needs, format->name, error))
        return FALSE;
    if (format->is_of_trace && !is_traced(query))
        return fail(error, ERROR_INPUT, "there is no trace: record with 'assay run --trace'");
    const char *reason = format->is_of_trace && query->profile->slices->len
                             ? NULL
                             : query_unmeasured(query, query->metric);
    /* An empty file would read as zero, but it may be all that is left of a recording. */
    if (reason && query->processes->len && !profile_has_note(query->profile, "damaged"))
        return fail(error, ERROR_INPUT, "%s was not measured: %s", query->metric->type.name,
                    reason);
    if (reason)
        profile_warn(query->profile, "not-measured", "%s was not measured: %s",
                     query->metric->type.name, reason);
    FILE *file = path ? fopen(path, "we") : stdout;
    if (!file)
        return fail(error, ERROR_INPUT, "cannot write to %s: %s", path, g_strerror(errno));
    if (format->binary && isatty(fileno(file)))
        return fail(error, ERROR_USAGE, "%s is a binary format: add -o FILE, or use a pipe",
                    format->name);
    format->write(query, file);
    return finish_output(file, path ? path : "standard output", error);
}

static gboolean export(int argc, char **argv, GError **error)
{
    g_autofree char *format_name = NULL, *path = NULL;
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name, "One of the formats below", "NAME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Write here, not to stdout", "FILE"},
        {0},
    };
    g_auto(Reading) reading = {0};
    g_autofree char *description = describe_formats();
    if (!reading_parse(&reading, argc, argv, entries,
                       "Converts recordings; with no INPUT, the newest one in this folder.",
                       description, error))
        return FALSE;
    if (!format_name)
        return fail(error, ERROR_USAGE, "give --format; 'assay export --help' lists the formats");
    const Format *format = format_named(format_name);
    if (!format)
        return fail(error, ERROR_USAGE, "there is no format '%s'; 'assay export --help' lists them",
                    format_name);
    if (format->is_of_heap_history && reading.metric && !g_str_has_prefix(reading.metric, "heap-"))
        return fail(error, ERROR_USAGE,
                    "%s holds the heap over time and no other metric; drop --metric", format->name);
    if (format->is_of_heap_history && !reading.metric)
        reading.metric = g_strdup(metric_types[METRIC_HEAP_PEAK].name);
    if (format->is_of_trace && reading.metric && !g_str_equal(reading.metric, "timers"))
        return fail(error, ERROR_USAGE,
                    "%s holds the trace of regions and no other metric; drop --metric",
                    format->name);
    if (format->is_of_trace && !reading.metric)
        reading.metric = g_strdup(metric_types[METRIC_TIMERS].name);
    reading.wants_slices = format->is_of_trace;
    if (!reading_load(&reading, format->is_of_heap_history, error))
        return FALSE;
    guint known_notes = reading.profile->notes->len;
    gboolean written = write_out(&reading, format, g_strcmp0(path, "-") != 0 ? path : NULL, error);
    reading_warn(&reading, known_notes);
    return written;
}

int command_export(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    return export(argc, argv, &error) ? 0 : error_exit_status(error);
}
