/* The text of the view mpi. */
#include "base/units.h"
#include "views/job/job.h"

#define CALL_WIDTH 26
/* About what the other columns leave of a line. */
#define CALLER_WIDTH 32
#define BAR_WIDTH 20
/* The table of pairs says all that a smaller picture would. */
#define SMALLEST_PICTURE 4

static const char *show_counted(TextPrinter *out, const json_t *object, const char *key,
                                const char *noun)
{
    return printer_keep(out, format_counted(get_figure(object, key), noun));
}

static const char *show_nonzero_size(TextPrinter *out, const json_t *row, const char *key)
{
    return get_figure(row, key) ? show_size(out, row, key) : NULL;
}

static const char *show_wait(TextPrinter *out, const json_t *row, const char *key)
{
    return get_figure(row, key) ? show_estimated_duration(out, row, key) : NULL;
}

static const char *describe_time(TextPrinter *out, const json_t *sums, guint64 ranks)
{
    const char *time = show_duration(out, sums, "time_ns");
    guint64 mean = get_figure(sums, "time_ns") / ranks;
    return ranks == 1 ? time
                      : printer_format(out, "%s, or %s for each rank", time,
                                       printer_keep(out, format_duration(mean)));
}

static const char *describe_waiting(TextPrinter *out, const json_t *total)
{
    guint64 wait = get_figure(total, "wait_ns"), time = get_figure(total, "time_ns");
    if (!wait || !time)
        return "none was found";
    return printer_format(out, "%s, or %s of that time, for a later rank (~ marks an estimate)",
                          show_wait(out, total, "wait_ns"),
                          printer_keep(out, format_percent((double)wait / time)));
}

static void print_totals(const json_t *document, TextPrinter *out)
{
    const json_t *total = get_member(document, "total"), *setup = get_member(document, "setup");
    const char *no_bytes = get_text(document, "bytes_not_measured"),
               *no_wait = get_text(document, "wait_not_measured");
    guint64 ranks = get_figure(document, "rank_count"), size = get_figure(document, "world_size");
    printer_fact(out, "Library", get_text(document, "library"));
    printer_fact(out, "Ranks",
                 size == NOT_MEASURED || size <= ranks
                     ? show_count(out, document, "rank_count")
                     : printer_format(out, "%s of %s: %s", show_count(out, document, "rank_count"),
                                      show_count(out, document, "world_size"),
                                      show_ranks(out, document, "ranks")));
    printer_fact(out, "Calls", show_count(out, total, "calls"));
    printer_fact(out, "Sent",
                 no_bytes ? printer_format(out, "not measured: %s", no_bytes)
                          : printer_format(out, "%s in %s", show_size(out, total, "bytes"),
                                           show_counted(out, total, "messages", "message")));
    printer_fact(out, "Time", describe_time(out, total, ranks));
    printer_fact(out, "Waiting",
                 no_wait ? printer_format(out, "not measured: %s", no_wait)
                         : describe_waiting(out, total));
    if (get_figure(setup, "time_ns"))
        printer_fact(out, "Init+Final",
                     printer_format(out, "%s; no other figure includes these calls",
                                    describe_time(out, setup, ranks)));
}

static void print_title(const char *title, TextPrinter *out)
{
    printer_line(out, "");
    printer_line(out, title);
}

static void print_section(const json_t *document, const char *key, const char *title,
                          const Column *columns, TextPrinter *out)
{
    if (!get_length(document, key))
        return;
    print_title(title, out);
    printer_narrow_table(out, columns, get_member(document, key));
    print_more(out, get_figure(document, printer_format(out, "omitted_%s", key)), "more");
}

/* "halo.c:42 exchange". To fit `width`, a name loses its outer scopes: its end says the most. */
static const char *describe_site(TextPrinter *out, const json_t *site, const char *key, gsize width)
{
    const char *function = get_text(site, key);
    if (!function)
        return NULL;
    const char *place =
        get_text(site, "file") ? printer_format(out, "%s ", show_place(out, site, "file")) : "";
    while (strlen(place) + strlen(function) > width) {
        const char *scope_end = function + strcspn(function, ":<( ");
        if (!g_str_has_prefix(scope_end, "::") || strchr("{(", scope_end[2]) ||
            g_str_has_prefix(scope_end, "::operator"))
            break;
        function = scope_end + 2;
    }
    return printer_format(out, "%s%s", place, function);
}

static const char *show_caller(TextPrinter *out, const json_t *site, const char *key)
{
    return describe_site(out, site, key, CALLER_WIDTH);
}

static void print_calls(const json_t *document, TextPrinter *out)
{
    gboolean has_spread = get_figure(document, "rank_count") > 1;
    const Column calls[] = {
        {"Time", "time_ns", show_duration, FALSE, 0},
        {"%", "time_share", show_share, FALSE, 0},
        {"Waiting", "wait_ns", show_wait, FALSE, 0},
        {"Calls", "calls", show_count, FALSE, 0},
        {"Sent", "bytes", show_nonzero_size, FALSE, 0},
        {"Min", has_spread ? "min_ns" : "", show_duration, FALSE, 0},
        {"Max", has_spread ? "max_ns" : "", show_duration, FALSE, 0},
        {"Rank", has_spread ? "max_rank" : "", show_id, FALSE, 0},
        {"Call", "call", show_text, TRUE, 0},
        {0},
    };
    const Column lines[] = {
        calls[0],
        calls[2],
        calls[3],
        calls[4],
        calls[6],
        calls[7],
        {"Call", "call", show_text, TRUE, CALL_WIDTH},
        {"From", "function", show_caller, TRUE, 0},
        {0},
    };
    print_section(document, "calls",
                  has_spread ? "By call (Min and Max: one rank's time; Rank: the one with the most)"
                             : "By call",
                  calls, out);
    print_section(document, "lines", "By call and calling line", lines, out);
}

/* "8-15 B", "4-8 KiB": all classes are powers of two. */
static const char *show_size_class(TextPrinter *out, const json_t *row, const char *key)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    guint64 size = get_figure(row, key);
    guint unit = (g_bit_storage(size) - 1) / 10, least = size >> 10 * unit;
    return size < 2 ? printer_format(out, "%u B", least)
                    : printer_format(out, "%u-%u %s", least, 2 * least - !unit, units[unit]);
}

static const char *bar_of(TextPrinter *out, const json_t *rows, const json_t *row, const char *key)
{
    double whole = 0;
    foreach_row(each, rows)
        whole += get_figure(each, key);
    gsize length = whole ? (gsize)(BAR_WIDTH * (get_figure(row, key) / whole) + 0.5) : 0;
    return printer_keep(out, g_strnfill(length, '#'));
}

static void print_sizes(const json_t *rows, TextPrinter *out)
{
    static const Column columns[] = {
        {"Size", "size", show_size_class, FALSE, 0},
        {"Messages", "messages", show_count, FALSE, 0},
        {"", "", NULL, TRUE, 0},
        {"Sent", "bytes", show_size, FALSE, 0},
        {"", "", NULL, TRUE, 0},
        {0},
    };
    if (!json_array_size(rows))
        return;
    print_title("Sizes of messages, and of contributions to collectives", out);
    foreach_row(row, rows) {
        const char **cells = printer_add_row(out, columns, row);
        cells[2] = bar_of(out, rows, row, "messages");
        cells[4] = bar_of(out, rows, row, "bytes");
    }
    printer_end_table(out, columns, TABLE_PLAIN);
}

static char shade_of(double share)
{
    return share >= 0.5 ? '#' : share >= 0.1 ? '+' : share >= 0.01 ? ':' : share > 0 ? '.' : ' ';
}

static void print_picture(const json_t *picture, TextPrinter *out)
{
    const json_t *rows = get_member(picture, "rows");
    guint64 block = get_figure(picture, "block"), most = 0;
    gsize side = get_length(json_array_get(rows, 0), "bytes");
    if (json_array_size(rows) < 2 || side < SMALLEST_PICTURE)
        return;
    foreach_row(row, rows)
        foreach_row(cell, get_member(row, "bytes"))
            most = MAX(most, (guint64)json_integer_value(cell));
    print_title(printer_format(out, "Bytes from rank (down) to rank (across)%s",
                               block == 1 ? ""
                                          : printer_format(out, ", in blocks of %s ranks",
                                                           show_count(out, picture, "block"))),
                out);
    int margin = strlen(printer_format(out, "%" G_GUINT64_FORMAT, side * block));
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%*s", margin + 2, "");
    int every = margin < 2 ? 1 : margin < 4 ? 2 : 4;
    for (gsize to = 0; to < side; to += every)
        g_string_append_printf(line, "%-*" G_GUINT64_FORMAT, 2 * every, to * block);
    printer_line(out, g_strchomp(line->str));
    foreach_row(row, rows) {
        g_string_printf(line, "%*s |", margin, show_id(out, row, "from"));
        foreach_row(cell, get_member(row, "bytes"))
            g_string_append_printf(line, "%c ", shade_of((double)json_integer_value(cell) / most));
        printer_line(out, g_string_append_c(line, '|')->str);
    }
    printer_printf(out, "Of the most, %s:  # half or more   + a tenth   : a hundredth   . less",
                   printer_keep(out, format_size(most)));
}

static void print_pairs(const json_t *document, TextPrinter *out)
{
    static const Column columns[] = {
        {"From", "from", show_id, FALSE, 0},
        {"To", "to", show_id, FALSE, 0},
        {"Sent", "bytes", show_size, FALSE, 0},
        {"Messages", "messages", show_count, FALSE, 0},
        {0},
    };
    print_picture(get_member(document, "picture"), out);
    print_section(document, "pairs", "Pairs of ranks, the most bytes first (without collectives)",
                  columns, out);
}

/* "step.c:21 spin, under refine" or "halo.c:42 exchange, in MPI_Wait" */
static const char *show_doing(TextPrinter *out, const json_t *row, const char *key)
{
    const char *place = describe_site(out, row, key, 2 * (gsize)CALLER_WIDTH);
    const char *call = get_text(row, "call"), *caller = get_text(row, "caller");
    return call     ? printer_format(out, "%s, in %s", place, call)
           : caller ? printer_format(out, "%s, under %s", place, caller)
                    : place;
}

static void print_delays(const json_t *document, TextPrinter *out)
{
    static const Column ranks[] = {
        {"Caused", "delay_ns", show_estimated_duration, FALSE, 0},
        {"%", "share", show_share, FALSE, 0},
        {"Rank", "rank", show_id, FALSE, 0},
        {"Most of all in", "function", show_doing, TRUE, 0},
        {0},
    };
    const Column functions[] = {
        ranks[0],
        ranks[1],
        {"Most in rank", "rank", show_id, FALSE, 0},
        {"Function", "function", show_doing, TRUE, 0},
        {0},
    };
    const char *reason = get_text(document, "delay_not_measured");
    if (reason && !get_text(document, "wait_not_measured"))
        print_title(printer_format(out, "Who was late: not measured: %s", reason), out);
    print_section(document, "late_ranks", "Who was late, by the waiting that it caused in others",
                  ranks, out);
    print_section(document, "late_functions", "What the late ranks did meanwhile", functions, out);
}

void print_mpi(G_GNUC_UNUSED const ViewRequest *request, const json_t *document, TextPrinter *out)
{
    const char *reason = get_text(document, "not_measured");
    if (reason) {
        printer_printf(out, "MPI: not measured: %s", reason);
        return;
    }
    print_totals(document, out);
    print_calls(document, out);
    print_delays(document, out);
    print_sizes(get_member(document, "sizes"), out);
    print_pairs(document, out);
}
