/* The errors come first and the verdict last, where a terminal leaves the reader. */
#include "views/backtrace.h"
#include "views/crash.h"
#include "views/document.h"
#include "views/errors.h"

#define DETAIL_INDENT 2
#define LABEL_INDENT 17

static const char *counted(Page *page, const json_t *object, const char *key, const char *noun)
{
    return page_format(page, "%s %s%s", show_count(page, object, key), noun,
                       get_figure(object, key) == 1 ? "" : "s");
}

static const char *describe_extent(Page *page, const json_t *error)
{
    GString *text = g_string_new(NULL);
    if (show_size(page, error, "bytes")) {
        g_string_printf(text, "%s in %s", show_size(page, error, "bytes"),
                        counted(page, error, "count", "block"));
        if (get_figure(error, "indirect_bytes"))
            g_string_append_printf(text, ", and %s lost indirectly",
                                   show_size(page, error, "indirect_bytes"));
    } else {
        g_string_append(text, counted(page, error, "count", "time"));
    }
    if (show_ranks(page, error, "ranks"))
        g_string_append_printf(text, ", %s", show_ranks(page, error, "ranks"));
    else if (get_figure(error, "processes") > 1)
        g_string_append_printf(text, ", %s processes", show_count(page, error, "processes"));
    if (show_count(page, error, "block_size"))
        g_string_append_printf(text, "; at offset %" JSON_INTEGER_FORMAT " of a block of %s",
                               json_integer_value(json_object_get(error, "offset")),
                               counted(page, error, "block_size", "byte"));
    if (show_id(page, error, "descriptor"))
        g_string_append_printf(text, "; descriptor %s", show_id(page, error, "descriptor"));
    if (get_text(error, "place"))
        g_string_append_printf(text, "; %s", get_text(error, "place"));
    return page_keep(page, g_string_free(text, FALSE));
}

static void print_trail(const json_t *error, const char *role, const char *label, guint limit,
                        Page *page)
{
    const json_t *trail = json_object_get(json_object_get(error, "stacks"), role);
    if (!trail)
        return;
    const char *function = get_text(trail, "function");
    page_line(page, page_format(page, "  %s%s%s:", label, function ? " in " : "",
                                function ? function : ""));
    print_backtrace(json_object_get(trail, "frames"), limit, page);
}

static void print_error(const json_t *error, gsize number, guint limit, Page *page)
{
    const json_t *site = json_object_get(error, "site");
    const char *title = page_format(page, "%zu. %s", number, get_text(error, "title"));
    if (get_text(site, "function"))
        title = page_format(page, "%s in %s", title, get_text(site, "function"));
    if (get_text(site, "file"))
        title = page_format(page, "%s at %s", title, show_place(page, site, "file"));
    page_heading(page, title);
    page_field(page, "", DETAIL_INDENT, describe_extent(page, error));
    if (get_text(error, "text") && !show_size(page, error, "bytes"))
        page_field(page, "", DETAIL_INDENT, get_text(error, "text"));
    gboolean is_descriptor = g_str_equal(get_text(error, "kind"), "open_descriptor");
    print_trail(error, "fault", get_flag(error, "found_later") ? "Noticed later" : "Happened",
                limit, page);
    print_trail(error, "allocation", is_descriptor ? "Opened" : "Allocated", limit, page);
    print_trail(error, "free", "Freed", limit, page);
    print_trail(error, "origin", "The value was made", limit, page);
    print_trail(error, "other", "The other access", limit, page);
    if (get_text(error, "suppression")) {
        g_auto(GStrv) lines = g_strsplit(get_text(error, "suppression"), "\n", -1);
        for (char **line = lines; *line && **line; line++)
            page_line(page, *line);
    }
    page_line(page, "");
}

static void print_leaks(const json_t *leaks, Page *page)
{
    static const char *const classes[][2] = {{"definite_leak", "Definitely lost"},
                                             {"indirect_leak", "Indirectly lost"},
                                             {"possible_leak", "Possibly lost"},
                                             {"reachable", "Still reachable"}};
    for (gsize i = 0; i < G_N_ELEMENTS(classes); i++) {
        const json_t *row = json_object_get(leaks, classes[i][0]);
        if (show_size(page, row, "bytes"))
            page_field(page, classes[i][1], LABEL_INDENT,
                       page_format(page, "%s in %s", show_size(page, row, "bytes"),
                                   counted(page, row, "blocks", "block")));
    }
}

typedef const char *(*Describe)(Page *page, const json_t *row);

static void print_list(const json_t *document, const char *key, const char *label,
                       Describe describe, Page *page)
{
    const json_t *rows = json_object_get(document, key);
    for (gsize i = 0; i < json_array_size(rows); i++)
        page_field(page, i ? "" : label, LABEL_INDENT, describe(page, json_array_get(rows, i)));
}

static const char *describe_suppressed(Page *page, const json_t *row)
{
    return page_format(page, "%s by %s", show_count(page, row, "count"), get_text(row, "name"));
}

static const char *describe_gap(Page *page, const json_t *row)
{
    const json_t *faults = json_object_get(row, "faults");
    const char *program = show_basename(page, row, "program");
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < json_array_size(faults); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               json_string_value(json_array_get(faults, i)));
    g_string_append_printf(text, ": %s %s", program ? program : "a process",
                           get_text(row, "reason"));
    if (get_figure(row, "processes") > 1)
        g_string_append_printf(text, " (%s processes)", show_count(page, row, "processes"));
    return page_keep(page, g_string_free(text, FALSE));
}

static const char *describe_unsought(Page *page, const json_t *row)
{
    return page_format(page, "%s (%s)", get_text(row, "faults"), get_text(row, "flag"));
}

static const char *describe_note(Page *page, const json_t *row)
{
    return show_text(page, row, "text");
}

static const char *describe_verdict(Page *page, const json_t *document)
{
    guint64 count = get_figure(document, "error_count");
    if (count == NOT_MEASURED)
        return "not checked";
    if (count)
        return counted(page, document, "error_count", "error");
    return json_array_size(json_object_get(document, "not_checked"))
               ? "none found, but some faults were not checked"
               : "no errors of the kinds that were looked for";
}

void print_errors(const ViewRequest *request, const json_t *document, Page *page)
{
    guint limit = request->is_brief ? 2 * BRIEF_FRAMES : 0;
    const json_t *errors = json_object_get(document, "errors");
    for (gsize i = 0; i < json_array_size(errors); i++)
        print_error(json_array_get(errors, i), i + 1, limit, page);
    if (get_figure(document, "omitted_rows")) {
        page_line(page, page_format(page, "... and %s more; 'assay report --limit 0' shows all",
                                    show_count(page, document, "omitted_rows")));
        page_line(page, "");
    }
    const json_t *crash = json_array_get(json_object_get(document, "crashes"), 0);
    if (crash) {
        print_crash(crash, limit, page);
        page_line(page, "");
    }
    page_field(page, "Errors", LABEL_INDENT, describe_verdict(page, document));
    print_leaks(json_object_get(document, "leaks"), page);
    print_list(document, "suppressed", "Suppressed", describe_suppressed, page);
    if (show_share(page, document, "guarded_share"))
        page_field(page, "Guard pages", LABEL_INDENT,
                   page_format(page,
                               "on %s of blocks; they miss reads of up to 15 bytes past a block's "
                               "end, before the next multiple of 16",
                               show_share(page, document, "guarded_share")));
    print_list(document, "not_checked", "Not checked", describe_gap, page);
    print_list(document, "not_looked_for", "Not looked for", describe_unsought, page);
    print_list(document, "notes", "Note", describe_note, page);
}
