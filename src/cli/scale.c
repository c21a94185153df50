#include "views/scale/scale.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "html/html.h"

#define PAGE_ROWS 2000

typedef struct {
    char *limit, *html;
    gboolean weak, json;
    int rows; /* parsed */
} ScaleOptions;

static void options_clear(ScaleOptions *options)
{
    g_free(options->limit);
    g_free(options->html);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScaleOptions, options_clear)

static gboolean parse_options(ScaleOptions *options, Reading *all, int argc, char **argv,
                              GError **error)
{
    const GOptionEntry entries[] = {
        {"weak", 0, 0, G_OPTION_ARG_NONE, &options->weak,
         "The problem grows with the job, so the time should stay the same", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print JSON, with all rows", NULL},
        {"limit", 'n', 0, G_OPTION_ARG_FILENAME, &options->limit, "At most N functions; 0 for all",
         "N"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &options->html,
         "Also write charts and tables here, as one web page", "FILE"},
        {0},
    };
    /* A filter would leave rows that no longer add up to the wall time. */
    static const char *const naming[] = {"full-names", "binary", "debug-dir", NULL};
    all->only = naming;
    all->inputs_help = "RECORDING...";
    if (!reading_parse(all, argc, argv, entries,
                       "Compares runs of one problem on different numbers of ranks or threads.",
                       NULL, error) ||
        !parse_limit(options->limit, &options->rows, error))
        return FALSE;
    if (g_strcmp0(options->html, "-") == 0)
        return fail(error, ERROR_USAGE, "--html needs a file, since the table goes to stdout");
    if (options->html && !html_check_path(options->html, error))
        return FALSE;
    if (options->rows == ROWS_DEFAULT)
        options->rows = options->json ? 0 : SCALE_TEXT_ROWS;
    return (all->inputs && g_strv_length(all->inputs) > 1) ||
           fail(error, ERROR_USAGE, "give two recordings or more: assay scale RECORDING...");
}

static gboolean load_run(Reading *run, const Reading *all, guint index, GError **error)
{
    if (!reading_load_one(run, all, index, error))
        return FALSE;
    return profile_holds(run->profile, HOLDS_RUN) ||
           fail(error, ERROR_INPUT,
                "%s is another tool's file; scale needs recordings of 'assay run'",
                all->inputs[index]);
}

/* The first stays loaded, so that the functions of a rebuilt program can be matched to its own. */
static gboolean add_runs(Scaling *scaling, const Reading *all, GError **error)
{
    g_auto(Reading) first = {0};
    if (!load_run(&first, all, 0, error) || !scaling_add(scaling, first.query, first.query, error))
        return FALSE;
    for (guint i = 1; all->inputs[i]; i++) {
        g_auto(Reading) run = {0};
        if (!load_run(&run, all, i, error) || !scaling_add(scaling, run.query, first.query, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean scale(int argc, char **argv, GError **error)
{
    g_auto(ScaleOptions) options = {0};
    g_auto(Reading) all = {0};
    if (!parse_options(&options, &all, argc, argv, error))
        return FALSE;
    g_autoptr(Scaling) scaling = scaling_new(options.weak);
    if (!add_runs(scaling, &all, error))
        return FALSE;
    foreach(const Note, note, scaling->notes)
        if (note->warning)
            complain("warning: %s", note->text);
    if (!scaling_finish(scaling, error))
        return FALSE;
    json_auto_t *page = options.html ? scale_document(scaling, PAGE_ROWS) : NULL;
    if (page && !html_save_scale(page, options.html, error))
        return FALSE;
    json_auto_t *document = scale_document(scaling, options.rows);
    if (options.json)
        print_json(document, stdout);
    else
        scale_print_text(document, stdout);
    return finish_output(stdout, "standard output", error);
}

int command_scale(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    return scale(argc, argv, &error) ? 0 : error_exit_status(error);
}
