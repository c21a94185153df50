#include "base/containers.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "views/views.h"

#include <unistd.h>

static char *describe_views(void)
{
    GString *text = g_string_new("Views:\n");
    for (const View *const *view = views; *view; view++)
        g_string_append_printf(text, "  %-11s %s\n", (*view)->name, (*view)->summary);
    return g_string_free(text, FALSE);
}

static gboolean report(int argc, char **argv, GError **error)
{
    g_autofree char *view_name = NULL, *limit = NULL;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        {"view", 0, 0, G_OPTION_ARG_FILENAME, &view_name, "One of the views below", "NAME"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, with all rows", NULL},
        {"limit", 'n', 0, G_OPTION_ARG_FILENAME, &limit, "At most N rows; 0 for all", "N"},
        {0},
    };
    g_auto(Reading) reading = {0};
    g_autofree char *description = describe_views();
    ViewRequest request = {0};
    if (!reading_parse(
            &reading, argc, argv, entries,
            "Shows recordings or other tools' profiles; with no INPUT, the newest recording here.",
            description, error) ||
        !parse_limit(limit, &request.limit, error))
        return FALSE;
    const View *view = view_name ? view_named(view_name) : views[0];
    if (!view)
        return fail(error, ERROR_USAGE, "there is no view '%s'; 'assay report --help' lists them",
                    view_name);
    if (!reading_load(&reading, view->needs_series, error))
        return FALSE;

    foreach(const Recording, recording, reading.profile->recordings)
        if (!view_name && recording->format)
            view = &flat_view;
    g_autofree char *what = g_strdup_printf("the view '%s'", view->name);
    if (!profile_supports(reading.profile, view->needs, what, error))
        return FALSE;

    gboolean warnings_on_screen = view->prints_notes && !json && isatty(STDOUT_FILENO);
    if (!warnings_on_screen)
        reading_warn(&reading, G_MAXUINT);
    g_autoptr(GPtrArray) arguments = reading_arguments(&reading);
    request.query = reading.query;
    request.arguments = (const char *const *)arguments->pdata;
    (json ? view_print_json : view_print_text)(view, request, stdout);
    return finish_output(stdout, "standard output", error);
}

int command_report(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    return report(argc, argv, &error) ? 0 : error_exit_status(error);
}
