/* The findings as JSON and as text. */
#include "analysis/rules/findings.h"
#include "views/summary/summary.h"

#include <string.h>

/* A longer name would not leave a command on one line. */
#define LONGEST_FOCUS 40
/* Of the rows that a table may have: so many findings fill as much of the screen. */
#define ROWS_FOR_A_FINDING 2

static const char *const kind_names[] = {
    [KIND_CRASH] = "crash",
    [KIND_TIME] = "time",
    [KIND_MEMORY] = "memory",
    [KIND_MEASUREMENT] = "measurement",
};

static const char *const severity_names[] = {
    [SEVERITY_INFO] = "info",
    [SEVERITY_WARNING] = "warning",
    [SEVERITY_FATAL] = "fatal",
};

/* NULL where the source view is to choose. A second --focus would widen the user's own. */
static char *focus_for(const Finding *finding, const Filter *filter)
{
    if (!g_str_equal(finding->view, "source") || filter->focus)
        return NULL;
    const char *name = filter->full_names ? finding->place->full_name : finding->place->name;
    if (strlen(name) > LONGEST_FOCUS || !g_utf8_validate(name, -1, NULL))
        return NULL;
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    return g_strconcat("^", escaped, "$", NULL);
}

static void add_option(GPtrArray *words, const char *name, const char *value)
{
    if (!value)
        return;
    g_ptr_array_add(words, (gpointer)name);
    g_ptr_array_add(words, (gpointer)value);
}

static char *command_for(const Finding *finding, const ViewRequest *request)
{
    if (!finding->view || !request->arguments)
        return NULL;
    const Query *query = request->query;
    gboolean changes_metric = finding->metric && finding->metric != query->metric;
    g_autofree char *focus = focus_for(finding, query->filter);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    add_option(words, "assay", "report");
    add_option(words, "--view", finding->view);
    add_option(words, "--metric", changes_metric ? finding->metric->type.name : NULL);
    add_option(words, "--focus", focus);
    for (const char *const *word = request->arguments; *word; word++) {
        if (changes_metric && g_str_equal(*word, "--metric") && word[1])
            word++;
        else
            g_ptr_array_add(words, (gpointer)*word);
    }
    g_ptr_array_add(words, NULL);
    return text_shell_command((const char *const *)words->pdata);
}

static void put_finding(json_t *row, const Finding *finding, const ViewRequest *request)
{
    put_text(row, "code", finding->type->code);
    put_text(row, "kind", kind_names[finding->type->kind]);
    put_text(row, "severity", severity_names[finding->severity]);
    put_text(row, "topic", finding->type->topic);
    put_text(row, "title", finding->title);
    put_text(row, "evidence", finding->evidence);
    put_text(row, "advice", finding->advice);
    put_new_text(row, "command", command_for(finding, request));
    put_figure(row, "cost_ns", finding->cost_ns);
    put_figure(row, "cost_bytes", finding->cost_bytes);
    put_real(row, "cost_share", finding->cost_share >= 0, finding->cost_share);
    put_site(row, request->query, finding->place);
    put_text(row, "view", finding->view);
    put_text(row, "metric", finding->metric ? finding->metric->type.name : NULL);
    put_integer(row, "rank", finding->rank != NO_RANK, finding->rank);
    put_figure(row, "from_ns", finding->from_ns);
    put_figure(row, "to_ns", finding->to_ns);
}

const char *put_findings(json_t *document, const ViewRequest *request, Study *study)
{
    g_autoptr(GArray) findings = findings_of(study);
    json_t *rows = put_array(document, "findings");
    foreach_value(const Finding, finding, findings)
        put_finding(append_object(rows), finding, request);
    return findings->len ? g_array_index(findings, Finding, 0).view : NULL;
}

gboolean has_finding(const json_t *document, const char *code)
{
    foreach_row(finding, get_member(document, "findings"))
        if (g_str_equal(get_text(finding, "code"), code))
            return TRUE;
    return FALSE;
}

static void print_finding(const json_t *finding, const char *label, const char *next,
                          TextPrinter *out)
{
    const char *command = get_text(finding, "command");
    printer_fact(out, label, get_text(finding, "title"));
    printer_fact(
        out, "",
        printer_format(out, "%s %s", get_text(finding, "evidence"), get_text(finding, "advice")));
    if (command && g_strcmp0(command, next) != 0)
        printer_verbatim_field(out, "", FACT_INDENT, command);
}

static const char *verdict_on(const json_t *findings)
{
    const json_t *gravest = json_array_get(findings, 0);
    if (!gravest)
        return "Nothing stands out.";
    gboolean is_harmless =
        g_str_equal(get_text(gravest, "severity"), severity_names[SEVERITY_INFO]);
    return is_harmless ? "Nothing stands out as a fault." : NULL;
}

void print_findings(const json_t *document, guint limit, TextPrinter *out)
{
    const json_t *findings = get_member(document, "findings");
    gsize count = json_array_size(findings),
          in_full = limit ? MAX(limit / ROWS_FOR_A_FINDING, 1) : count;
    /* A run that could not be judged, or of which nothing is left, gets no clean bill. */
    if (verdict_on(findings) && !has_finding(document, "few-samples") &&
        !has_finding(document, "not-judged") && get_figure(document, "process_count?"))
        printer_fact(out, "Findings", verdict_on(findings));
    foreach_row(finding, findings) {
        const char *label =
            printer_format(out, "%zu. %s", finding_index + 1, get_text(finding, "topic"));
        if (finding_index < in_full)
            print_finding(finding, label, get_text(document, "next?"), out);
        else
            printer_fact(
                out, label,
                printer_format(out, "%s%s", get_text(finding, "title"),
                               finding_index + 1 == count ? " ('--limit 0' says more)" : ""));
    }
    printer_line(out, "");
}
