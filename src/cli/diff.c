#include "views/diff/diff.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "formats/flame_graph.h"
#include "html/html.h"
#include "load/inputs.h"

#define STATUS_ABOVE_LIMIT 3

typedef struct {
    char *limit, *fail_above, *flame_graph, *html;
    gboolean json;
    /* Parsed. */
    int rows;
    double allowed_rise;
} DiffOptions;

static void options_clear(DiffOptions *options)
{
    g_free(options->limit);
    g_free(options->fail_above);
    g_free(options->flame_graph);
    g_free(options->html);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DiffOptions, options_clear)

static gboolean parse_options(DiffOptions *options, Reading *both, int argc, char **argv,
                              GError **error)
{
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print JSON, with all rows", NULL},
        {"limit", 'n', 0, G_OPTION_ARG_FILENAME, &options->limit, "At most N rows; 0 for all", "N"},
        {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &options->fail_above,
         "Exit with 3 if the metric rose by more than this, and more than noise", "N%"},
        {"flamegraph", 0, 0, G_OPTION_ARG_FILENAME, &options->flame_graph,
         "Also draw the change here, as SVG, PNG or PDF", "FILE"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &options->html,
         "Also write the comparison here, as one web page", "FILE"},
        {0},
    };
    both->inputs_help = "BASE NEW";
    if (!reading_parse(both, argc, argv, entries,
                       "Shows what changed between two inputs, BASE and NEW.", NULL, error) ||
        !parse_limit(options->limit, &options->rows, error))
        return FALSE;
    /* Without the sign, 0.05 could be meant either way. */
    if (options->fail_above && !parse_percent(options->fail_above, &options->allowed_rise))
        return fail(error, ERROR_USAGE, "--fail-above takes a percentage such as 5%%, not '%s'",
                    options->fail_above);
    if (g_strcmp0(options->flame_graph, "-") == 0)
        return fail(error, ERROR_USAGE,
                    "--flamegraph needs a file, since the table goes to stdout");
    if (g_strcmp0(options->html, "-") == 0)
        return fail(error, ERROR_USAGE, "--html needs a file, since the table goes to stdout");
    if (options->html && !html_check_path(options->html, error))
        return FALSE;
    if (options->rows == ROWS_DEFAULT)
        options->rows = options->json ? 0 : DIFF_TEXT_ROWS;
    return (both->inputs && g_strv_length(both->inputs) == SIDE_COUNT) ||
           fail(error, ERROR_USAGE, "give two inputs: assay diff BASE NEW");
}

/* What was not measured has not passed. */
static gboolean check_measured(const Comparison *comparison, GError **error)
{
    for (DiffSide side = 0; side < SIDE_COUNT; side++) {
        const Query *query = comparison->queries[side];
        const char *reason = query_unmeasured(query, query->metric);
        if (reason)
            return fail(error, ERROR_INPUT, "%s was not measured in %s: %s",
                        query->metric->type.name, side_name(side), reason);
    }
    if (notes_have(comparison->queries[SIDE_BASE]->notes, "no-match") &&
        notes_have(comparison->queries[SIDE_NEW]->notes, "no-match"))
        return fail(error, ERROR_INPUT, "--label leaves nothing to compare; check its pattern");
    return comparison->rows->len || !comparison->queries[SIDE_NEW]->filter->focus ||
           fail(error, ERROR_INPUT, "--focus leaves nothing to compare; check its pattern");
}

static void explain(DiffVerdict verdict, const DiffOptions *options, const Comparison *comparison)
{
    g_autofree char *difference = describe_difference(comparison);
    complain("%s changed by %s, which is above %s%s",
             comparison->queries[SIDE_NEW]->metric->type.name, difference, options->fail_above,
             verdict == DIFF_WITHIN_NOISE ? " but within sampling noise; record for longer to tell"
                                          : "");
}

static gboolean show(const Comparison *comparison, const DiffOptions *options, DiffVerdict *verdict,
                     GError **error)
{
    g_autoptr(GPtrArray) notes = diff_notes(comparison);
    foreach(const Note, note, notes)
        if (note->warning)
            complain("warning: %s", note->text);
    if (options->fail_above && !check_measured(comparison, error))
        return FALSE;
    if (options->fail_above)
        *verdict = comparison_judge(comparison, options->allowed_rise);
    if (options->json)
        diff_print_json(comparison, options->rows, options->fail_above ? verdict : NULL, stdout);
    else
        diff_print_text(comparison, options->rows, stdout);
    if (!finish_output(stdout, "standard output", error))
        return FALSE;
    if (*verdict != DIFF_WITHIN_LIMIT)
        explain(*verdict, options, comparison);
    return TRUE;
}

static gboolean diff(int argc, char **argv, DiffVerdict *verdict, GError **error)
{
    g_auto(DiffOptions) options = {0};
    g_auto(Reading) both = {0}, base = {0}, changed = {0};
    if (!parse_options(&options, &both, argc, argv, error) ||
        !reading_load_one(&base, &both, SIDE_BASE, error) ||
        !reading_load_one(&changed, &both, SIDE_NEW, error))
        return FALSE;
    g_autoptr(Comparison) comparison = comparison_new(base.query, changed.query, error);
    return comparison && input_guard(base.profile, options.flame_graph, error) &&
           input_guard(changed.profile, options.flame_graph, error) &&
           (!options.flame_graph ||
            flame_graph_save_diff(base.query, changed.query, options.flame_graph, error)) &&
           (!options.html || html_save_diff(comparison, options.html, error)) &&
           show(comparison, &options, verdict, error);
}

int command_diff(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    DiffVerdict verdict = DIFF_WITHIN_LIMIT;
    if (!diff(argc, argv, &verdict, &error))
        return error_exit_status(error);
    return verdict == DIFF_TOO_HIGH ? STATUS_ABOVE_LIMIT : 0;
}
