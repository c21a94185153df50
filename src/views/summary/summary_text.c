#include "views/summary/summary.h"

#define LEAST_HEAP_BESIDE_CRASH (1 << 20)
#define TEXT_WIDTH (LINE_WIDTH - FACT_INDENT)
#define MOST_STACKS 3
#define CROWDED_ROWS 4
#define PLACE_WIDTH 32

const char *describe_cpu(TextPrinter *out, const json_t *document)
{
    const json_t *cpu = get_member(document, "cpu");
    const char *total = show_duration(out, cpu, "accounted_ns");
    if (!total || get_figure(document, "from_ns") == get_figure(document, "to_ns"))
        return NULL;
    const char *text = printer_format(out, "%s (user %s, system %s)", total,
                                      or_not_measured(show_duration(out, cpu, "user_ns")),
                                      or_not_measured(show_duration(out, cpu, "system_ns")));
    guint64 wall_ns = get_figure(document, "wall_ns");
    if (!wall_ns || wall_ns == NOT_MEASURED)
        return text;
    char cores[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(cores, sizeof cores, "%.2f", (double)get_figure(cpu, "accounted_ns") / wall_ns);
    return printer_format(out, "%s; on average %s cores were busy", text, cores);
}

static const char *describe_programs(TextPrinter *out, const json_t *programs)
{
    const char *text = NULL;
    foreach_row(program, programs) {
        const char *name = printer_clip(out, get_text(program, "name"), PLACE_WIDTH);
        const char *share = show_share(out, program, "cpu_share");
        if (get_figure(program, "count") > 1)
            name =
                printer_format(out, "%s (%s processes)", name, show_count(out, program, "count"));
        text = text ? printer_format(out, "%s, %s %s", text, name, share)
                    : printer_format(out, "%s took %s of the CPU time", name, share);
    }
    return text;
}

static const char *describe_memory(TextPrinter *out, const json_t *document)
{
    const char *together = show_size(out, document, "peak_memory");
    const char *largest = show_size(out, document, "peak_rss");
    if (!together || !largest || get_figure(document, "process_count") < 2)
        return together;
    /* RSS also has the pages of files, which the kernel can drop. */
    if (get_figure(document, "peak_rss") > get_figure(document, "peak_memory"))
        return printer_format(out, "%s in all processes at once", together);
    return printer_format(out, "%s in all processes at once; the largest had an RSS of %s",
                          together, largest);
}

static const char *describe_heap(TextPrinter *out, const json_t *heap)
{
    const char *when =
        get_flag(heap, "sums_peaks") ? "summed over the processes' peaks" : "at its peak";
    const char *reason = get_text(heap, "not_measured");
    if (reason)
        return printer_format(out, "not measured: %s", reason);
    if (!get_flag(heap, "estimated"))
        return printer_format(out, "%s %s; %s allocated in %s block%s, %s of them temporary",
                              or_not_measured(show_size(out, heap, "peak")), when,
                              or_not_measured(show_size(out, heap, "allocated")),
                              or_not_measured(show_count(out, heap, "allocations")),
                              get_figure(heap, "allocations") == 1 ? "" : "s",
                              or_not_measured(show_count(out, heap, "temporary")));
    if (!get_figure(heap, "peak") && !get_figure(heap, "allocated"))
        return "too little was allocated for sampling to see it";
    const char *peak = or_not_measured(show_estimated_size(out, heap, "peak"));
    const char *allocated = show_estimated_size(out, heap, "allocated");
    if (!allocated)
        return printer_format(out, "%s (~ marks an estimate)", peak);
    return printer_format(out, "%s %s; %s allocated (~: estimated)", peak, when, allocated);
}

static const char *describe_calls(TextPrinter *out, const json_t *calls)
{
    const char *reason = get_text(calls, "not_measured"), *total = show_count(out, calls, "total");
    if (reason)
        return printer_format(out, "not measured: %s", reason);
    return total ? printer_format(out, "%s; '--view flat --metric calls' lists them by function",
                                  total)
                 : NULL;
}

/* What a finding has said is not said again. */
static void print_facts(const ViewRequest *request, const json_t *document, TextPrinter *out)
{
    const char *command = show_command(out, document, "command");
    const char *wall = show_duration(out, document, "wall_ns");
    if (wall && !profile_is_whole_time(request->query->profile))
        wall = printer_format(out, "%s, from %s on", wall, show_duration(out, document, "from_ns"));
    const char *no_core = show_share(out, document, "no_core_share?");
    if (wall && no_core && !has_finding(document, "too-many-threads") &&
        !has_finding(document, "no-core") && !has_finding(document, "cpu-quota"))
        wall = printer_format(out,
                              "%s; threads had no core for %s of the time in which they could run",
                              wall, no_core);
    printer_fact(out, "Command", printer_clip(out, command ? command : "unknown", TEXT_WIDTH));
    printer_fact(out, "Job", printer_keep(out, describe_job(request->query)));
    gsize recordings = get_length(document, "recordings");
    if (recordings > 1)
        printer_fact(out, "Recordings", printer_format(out, "%zu; their times add up", recordings));
    printer_fact(out, "Ended", printer_keep(out, describe_endings(request->query)));
    printer_fact(out, "Stopped", printer_keep(out, describe_stop(request->query)));
    if (!has_finding(document, "memory-limit") ||
        g_strcmp0(get_text(get_member(document, "memory"), "kill_cause"), "other") == 0)
        printer_fact(out, "Killed", printer_keep(out, describe_kill(request->query)));
    printer_fact(out, "Wall time", or_not_measured(wall));
    printer_fact(out, "CPU time", or_not_measured(describe_cpu(out, document)));
    printer_fact(out, "Programs",
                 describe_programs(out, get_member(document, "busiest_programs?")));
    const char *blocked = show_duration(out, get_member(document, "off_cpu"), "total");
    if (blocked)
        printer_fact(out, "Blocked", printer_format(out, "%s, summed over all threads", blocked));
    printer_fact(out, "Calls", describe_calls(out, get_member(document, "calls")));
    printer_fact(out, "System calls", describe_syscalls(out, get_member(document, "syscalls")));
    printer_fact(out, "Efficiency", describe_efficiency(out, document));
    if (!has_finding(document, "rank-imbalance"))
        printer_fact(out, "Balance", describe_ranks(out, document));
    if (!has_finding(document, "openmp-imbalance") && !has_finding(document, "serial-phase"))
        printer_fact(out, "OpenMP", describe_openmp(out, document));
    printer_fact(out, "Peak memory", or_not_measured(describe_memory(out, document)));
    if (!has_finding(document, "memory-limit"))
        printer_fact(out, "Memory limit", describe_limit(out, document));
    printer_fact(out, "In RAM", describe_resident(out, document));
    if (!has_finding(document, "growth") && !has_finding(document, "runaway"))
        printer_fact(out, "Growth", describe_growth(out, document));
    printer_fact(out, "Heap", describe_heap(out, get_member(document, "heap")));
    if (get_flag(document, "has_timers"))
        printer_fact(
            out, "Timers",
            "the program's own regions are in '--view timers'; '--region NAME' filters by one");
    if (get_flag(document, "has_marks"))
        printer_fact(out, "Marks", "the program's own memory marks are in '--view marks'");
    foreach_row(event, get_member(document, "events"))
        printer_fact(out, "Event", describe_metric(out, event));
    const char *reason = get_text(get_member(document, "cpu"), "not_measured");
    if (reason)
        printer_fact(out, "CPU stacks", printer_format(out, "not measured: %s", reason));
}

/* Several findings take their room from the tables, unless the user has asked for more. */
static guint table_rows(const ViewRequest *request, const json_t *document)
{
    gboolean is_crowded =
        get_length(document, "findings") > 1 && request->limit == SUMMARY_TEXT_ROWS;
    return is_crowded ? CROWDED_ROWS : 0;
}

static const char *show_function(TextPrinter *out, const json_t *row, const char *key)
{
    const char *name = show_text(out, row, key), *under = get_text(row, "under?");
    return under ? printer_format(out, "%s, under %s", name, under) : name;
}

static void print_functions(const ViewRequest *request, const json_t *functions, guint most,
                            TextPrinter *out)
{
    const Query *query = request->query;
    const Column columns[] = {
        {"Self", "self", show_for_metric(functions), FALSE, 0},
        {"%", "self_share", show_share, FALSE, 0},
        {printer_format(out, "Top %s%ss", get_text(functions, "by"),
                        query->filter->by == BY_ADDRESS ? "e" : ""),
         "name", show_function, TRUE, 0},
        {0},
    };
    /* Callers that have no cost of their own are not worth a line here. */
    for (guint i = 0; i < rows_within(most, get_length(functions, "rows")); i++)
        if (get_figure(get_row(functions, "rows", i), "self"))
            printer_add_row(out, columns, get_row(functions, "rows", i));
    if (!out->rows->len && !query->filter->metric)
        return;
    if (profile_holds(query->profile, HOLDS_RUN))
        printer_line(out, "");
    printer_line(out, printer_clip(out, describe_metric(out, functions), LINE_WIDTH));
    printer_end_table(out, columns, TABLE_NARROW);
}

static void print_sites(const json_t *heap, guint most, TextPrinter *out)
{
    Show show_heap = get_flag(heap, "estimated") ? show_estimated_size : show_size;
    const Column columns[] = {
        {"In RAM", "resident", show_estimated_size, FALSE, 0},
        {"At peak", "peak", show_heap, FALSE, 0},
        {"Allocated", "allocated", show_heap, FALSE, 0},
        {"Largest", "largest_block", show_size, FALSE, 0},
        {"Where", "file", show_place, TRUE, PLACE_WIDTH},
        {"Top allocation sites", "function", show_text, TRUE, 0},
        {0},
    };
    for (guint i = 0; i < rows_within(most, get_length(heap, "sites")); i++)
        printer_add_row(out, columns, get_row(heap, "sites", i));
    if (get_length(heap, "sites"))
        printer_line(out, "");
    printer_end_table(out, columns, TABLE_NARROW);
}

/* A finding with the same code says the same at more length, and a crash explains a short run. */
static gboolean is_left_to_say(const json_t *document, const char *code)
{
    return !has_finding(document, code) &&
           !(g_str_equal(code, "few-samples") && has_finding(document, "crash"));
}

static void print_notes(const json_t *document, guint limit, TextPrinter *out)
{
    guint count = 0;
    foreach_row(note, get_member(document, "notes"))
        count += is_left_to_say(document, get_text(note, "code"));
    guint shown = limit && count > limit ? limit - 1 : count;
    /* Many notes of one kind must not crowd out the other kinds, so repeats come last. */
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    g_autoptr(GHashTable) codes = g_hash_table_new(g_str_hash, g_str_equal);
    foreach_row(note, get_member(document, "notes")) {
        const char *code = get_text(note, "code");
        if (!is_left_to_say(document, code))
            continue;
        gboolean goes_first = shown < count && g_hash_table_add(codes, (gpointer)code);
        g_ptr_array_insert(notes, goes_first ? (int)g_hash_table_size(codes) - 1 : -1,
                           (gpointer)note);
    }
    for (guint i = 0; i < shown; i++) {
        const char *text = get_text(notes->pdata[i], "text");
        printer_fact(out, get_flag(notes->pdata[i], "warning") ? "Warning" : "Note",
                     limit ? printer_clip(out, text, 4 * TEXT_WIDTH) : text);
    }
    if (shown < count)
        printer_fact(out, "Note",
                     printer_format(out, "%u more notes; '--limit 0' shows all", count - shown));
}

static void print_trouble(const ViewRequest *request, const json_t *document, TextPrinter *out)
{
    gsize crashes = get_length(document, "crashes");
    if (crashes) {
        printer_line(out, "");
        print_crash(get_row(document, "crashes", 0), request->limit ? BRIEF_FRAMES : 0, out);
    }
    if (crashes > 1)
        printer_fact(out, "Later",
                     printer_format(out, "crashes in %zu other place%s", crashes - 1,
                                    crashes > 2 ? "s" : ""));
    if (get_length(document, "stacks")) {
        printer_line(out, "");
        print_stacks(document, MOST_STACKS, TRUE, out);
    }
}

static void print_recording_summary(const ViewRequest *request, const json_t *document,
                                    TextPrinter *out)
{
    print_findings(document, request->limit, out);
    print_facts(request, document, out);
    print_trouble(request, document, out);
    print_functions(request, get_member(document, "functions"), table_rows(request, document), out);
    const json_t *heap = get_member(document, "heap");
    if (!request->limit || !get_length(document, "crashes") || get_text(heap, "not_measured") ||
        get_figure(heap, "allocated") >= LEAST_HEAP_BESIDE_CRASH)
        print_sites(heap, table_rows(request, document), out);
    printer_line(out, "");
}

void print_summary(const ViewRequest *request, const json_t *document, TextPrinter *out)
{
    if (!profile_holds(request->query->profile, HOLDS_COSTS)) {
        print_resource_summary(document, out);
    } else if (!profile_holds(request->query->profile, HOLDS_RUN)) {
        print_findings(document, request->limit, out);
        print_functions(request, get_member(document, "functions"), 0, out);
    } else {
        print_recording_summary(request, document, out);
    }
    print_notes(document, request->limit, out);
    if (get_text(document, "next?"))
        printer_verbatim_field(out, "Next", FACT_INDENT, get_text(document, "next"));
}
