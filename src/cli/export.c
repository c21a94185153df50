#include "base/error.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "formats/formats.h"

static char *describe_formats(void)
{
    GString *text = g_string_new("Formats:\n");
    for (const Format *const *format = formats; *format; format++)
        g_string_append_printf(text, "  %-11s %s\n", (*format)->name, (*format)->summary);
    return g_string_free(text, FALSE);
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
    gboolean written = format_save(format, reading.query, &EXPORT_OPTIONS_DEFAULT,
                                   g_strcmp0(path, "-") != 0 ? path : NULL, error);
    reading_warn(&reading, known_notes);
    return written;
}

int command_export(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    return export(argc, argv, &error) ? 0 : error_exit_status(error);
}
