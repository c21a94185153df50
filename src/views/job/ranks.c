/* The ranks view, and the summary's part on who waits for whom. */
#include "analysis/measures/balance.h"
#include "base/ranges.h"
#include "views/job/job.h"

/* An outlier is this many median deviations from the median, and this much of it. */
#define OUTLIER_DEVIATIONS 5
#define OUTLIER_SHARE 0.1
#define MOST_RANK_ROWS 16
#define PLACE_WIDTH 28
#define HOST_WIDTH 20
/* Of the threads' time. */
#define NOTABLE_WAIT 0.05
#define NOTABLE_EXCESS 0.15
/* Ranks that hardly compute differ by a few samples. */
#define LEAST_EXCESS_NS (5 * SAMPLE_NS)

/* The figures of a rank that have a distribution: its activities, and then these. */
enum {
    RANK_BUSY = ACTIVITY_COUNT,
    RANK_PEAK_MEMORY,
    RANK_FIGURES,
};

static const char *figure_key(guint figure)
{
    return figure == RANK_BUSY          ? "busy_ns"
           : figure == RANK_PEAK_MEMORY ? "peak_memory"
                                        : activity_keys[figure];
}

static void put_imbalance(json_t *row, guint64 max, guint64 mean)
{
    put_share(row, "imbalance", max - MIN(max, mean), mean);
}

static void put_rank_verdict(json_t *verdict, const Balance *balance)
{
    guint count = balance->ranks->len;
    const RankTimes *most = (const RankTimes *)balance->ranks->data;
    guint64 busy = 0, in_mpi = 0, compute = 0, longest = 0;
    foreach_value(const RankTimes, rank, balance->ranks) {
        busy += rank->busy;
        in_mpi += rank->in_mpi;
        longest = MAX(longest, rank->busy);
        compute += rank->time[ACTIVITY_COMPUTE];
        most = rank->time[ACTIVITY_COMPUTE] > most->time[ACTIVITY_COMPUTE] ? rank : most;
    }
    g_autoptr(GArray) waiting = balance->awaited ? waiting_ranks(balance) : ranges_new();
    put_figure(verdict, "rank_count", count);
    /* Ranks that sleep between polls of MPI all look busy. */
    put_figure(verdict, "mean_compute_ns", compute / count);
    put_figure(verdict, "max_compute_ns", most->time[ACTIVITY_COMPUTE]);
    put_figure(verdict, "max_compute_rank", (guint64)most->rank);
    put_share(verdict, "mpi_share", in_mpi, busy + in_mpi);
    put_figure(verdict, "mean_busy_ns", busy / count);
    put_figure(verdict, "max_busy_ns", longest);
    put_imbalance(verdict, longest, busy / count);
    put_figure(verdict, "awaited_rank",
               balance->awaited ? (guint64)balance->awaited->rank : NOT_MEASURED);
    put_figure(verdict, "starved_rank",
               balance->starved ? (guint64)balance->starved->rank : NOT_MEASURED);
    put_ranks(verdict, "waiting_ranks", waiting);
    put_figure(verdict, "saving_ns", balance->awaited ? balance->saving : NOT_MEASURED);
    put_text(verdict, "function", balance->culprit ? balance->culprit->name : NULL);
    put_nonzero(verdict, "function_extra_ns", balance->culprit_extra);
}

static void put_region(json_t *row, const Query *query, const OpenmpRegion *region)
{
    put_site(row, query, region->location->frames);
    put_text(row, "body", region->body ? region->body->name : NULL);
    put_flag(row, "more_bodies", region->has_more_bodies);
    put_figure(row, "threads", region->threads);
    put_figure(row, "work_ns", region->work);
    put_figure(row, "wait_ns", region->wait);
    put_share(row, "wait_share", region->wait, region->work + region->wait);
    put_imbalance(row, region->longest_work, region->mean_work);
}

static void put_openmp_verdict(json_t *verdict, const Query *query, const Balance *balance)
{
    guint64 total = 0, wait = 0, in_regions = 0;
    foreach_value(const RankTimes, rank, balance->ranks) {
        for (Activity activity = 0; activity < ACTIVITY_MPI_SETUP; activity++)
            total += rank->time[activity];
        wait += rank->time[ACTIVITY_OPENMP_WAIT];
    }
    foreach_value(const OpenmpRegion, region, balance->regions)
        in_regions += region->wait;
    put_figure(verdict, "wait_ns", wait);
    put_share(verdict, "wait_share", wait, total);
    put_figure(verdict, "between_regions_ns", wait - MIN(wait, in_regions));
    put_region(put_object(verdict, "region"), query, (const OpenmpRegion *)balance->regions->data);
}

void put_waiting(json_t *document, const Query *query, const Balance *balance)
{
    put_text(document, "balance", NULL);
    put_text(document, "openmp", NULL);
    if (balance && !balance->can_compare_ranks)
        query_note(query, "separate-runs",
                   "these runs have different ranks, so ranks are not compared; report on one run "
                   "at a time");
    else if (balance && balance->ranks->len > 1)
        put_rank_verdict(put_object(document, "balance"), balance);
    if (balance && balance->regions->len)
        put_openmp_verdict(put_object(document, "openmp"), query, balance);
}

static guint64 distance(guint64 a, guint64 b)
{
    return MAX(a, b) - MIN(a, b);
}

static guint64 figure_of(const Query *query, const RankTimes *rank, guint figure)
{
    if (figure >= ACTIVITY_COUNT)
        return figure == RANK_BUSY ? rank->busy : rank->peak_memory;
    gboolean is_wait =
        figure == ACTIVITY_IO || figure == ACTIVITY_SLEEP || figure == ACTIVITY_NO_CORE;
    return is_wait && query_filters_labels(query) ? NOT_MEASURED : rank->time[figure];
}

/* How far the ranks' measured figures are from `origin`, for the caller to free. */
static GArray *distances_of(const Query *query, const Balance *balance, guint figure,
                            guint64 origin)
{
    GArray *distances = g_array_new(FALSE, FALSE, sizeof(guint64));
    foreach_value(const RankTimes, rank, balance->ranks)
        if (figure_of(query, rank, figure) != NOT_MEASURED)
            g_array_append_vals(distances,
                                &(guint64){distance(figure_of(query, rank, figure), origin)}, 1);
    sort_largest_first(distances, 0);
    return distances;
}

/* Of those, the one that is `quarters` of the way up. */
static guint64 quartile(const GArray *falling, guint quarters)
{
    guint last = falling->len - 1;
    return falling->len ? g_array_index(falling, guint64, last - (last * quarters + 2) / 4)
                        : NOT_MEASURED;
}

static void put_rank_rows(json_t *rows, const Query *query, const Balance *balance)
{
    g_autoptr(GArray) times = distances_of(query, balance, RANK_BUSY, 0);
    guint64 median = quartile(times, 2);
    g_autoptr(GArray) deviations = distances_of(query, balance, RANK_BUSY, median);
    double usual = MAX(OUTLIER_DEVIATIONS * quartile(deviations, 2), OUTLIER_SHARE * median);
    foreach_value(const RankTimes, rank, balance->ranks) {
        json_t *row = append_object(rows);
        put_figure(row, "rank", (guint64)rank->rank);
        put_text(row, "host", rank->host);
        put_figure(row, "threads", rank->threads);
        for (guint figure = 0; figure <= RANK_BUSY; figure++)
            put_figure(row, figure_key(figure), figure_of(query, rank, figure));
        put_share(row, "mpi_share", rank->in_mpi, rank->busy + rank->in_mpi);
        put_figure(row, "peak_memory", rank->peak_memory);
        put_flag(row, "outlier",
                 balance->can_compare_ranks && distance(rank->busy, median) > usual);
    }
}

static void put_distribution(json_t *rows, const Query *query, const Balance *balance)
{
    static const char *const names[] = {"min", "25%", "median", "75%", "max"};
    json_t *quartiles[G_N_ELEMENTS(names)];
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        put_text(quartiles[i] = append_object(rows), "quantile", names[i]);
    for (guint figure = 0; figure < RANK_FIGURES; figure++) {
        g_autoptr(GArray) values = distances_of(query, balance, figure, 0);
        for (guint i = 0; i < G_N_ELEMENTS(names); i++)
            put_figure(quartiles[i], figure_key(figure), quartile(values, i));
    }
}

static void put_items(json_t *rows, const ViewRequest *request, const GArray *items, guint ranks)
{
    for (guint i = 0; ranks && i < rows_within(request->limit, items->len); i++) {
        const RankCost *item = &g_array_index(items, RankCost, i);
        json_t *row = append_object(rows);
        if (item->group) {
            put_frame_group(row, item->group);
        } else {
            put_text(row, "call", item->mpi_call);
            put_site(row, request->query, item->frame);
        }
        put_figure(row, "min_ns", item->spread.min);
        put_figure(row, "mean_ns", item->spread.sum / ranks);
        put_figure(row, "max_ns", item->spread.max);
        put_figure(row, "max_rank", (guint64)item->spread.max_rank);
        put_imbalance(row, item->spread.max, item->spread.sum / ranks);
    }
}

static void build_ranks(const ViewRequest *request, json_t *document)
{
    Query *query = request->query;
    const Metric *cpu = query_metric(query, METRIC_CPU);
    g_autoptr(Balance) balance = balance_new(query);
    guint count = balance->ranks->len;
    const char *reason = query_unmeasured(query, cpu);
    put_text(document, "not_measured", reason || count ? reason : "no thread was sampled");
    query_note_caveats(query, cpu);
    if (query_filters_labels(query) && query_can_filter(query, cpu))
        query_note(query, "cpu-only",
                   "with %s these are CPU times: blocked time is not kept by region",
                   query->filter->region ? "--region" : "--label");
    put_waiting(document, query, balance);
    g_autoptr(GArray) missing = ranges_new();
    foreach(const Recording, recording, query->profile->recordings)
        if (recording->missing_ranks)
            g_array_append_vals(missing, recording->missing_ranks->data,
                                recording->missing_ranks->len);
    put_ranks(document, "missing_ranks", missing);

    json_t *rows = put_array(document, "rows"), *distribution = put_array(document, "distribution");
    if (count) {
        put_rank_rows(rows, query, balance);
        put_distribution(distribution, query, balance);
    }
    guint compared = balance->can_compare_ranks ? count : 0;
    put_items(put_array(document, "mpi_calls"), request, balance->calls, compared);
    put_items(put_array(document, "functions"), request, balance->functions, compared);
    json_t *regions = put_array(document, "regions");
    for (guint i = 0; i < rows_within(request->limit, balance->regions->len); i++)
        put_region(append_object(regions), query,
                   &g_array_index(balance->regions, OpenmpRegion, i));
}

const char *describe_ranks(TextPrinter *out, const json_t *document)
{
    const json_t *verdict = get_member(document, "balance");
    const char *mpi = show_share(out, verdict, "mpi_share"),
               *last = show_id(out, verdict, "awaited_rank");
    if (!mpi)
        return NULL;
    mpi = get_real(verdict, "mpi_share") > 0
              ? printer_format(
                    out, " MPI takes %s of the ranks' time, start-up and shut-down aside.", mpi)
              : "";
    const char *starved = show_id(out, verdict, "starved_rank");
    if (starved)
        return printer_format(out, "Rank %s is slowest for want of a core, not for its work.%s",
                              starved, mpi);
    guint64 excess = get_figure(verdict, "max_compute_ns") - get_figure(verdict, "mean_compute_ns");
    if (!last && excess > MAX(NOTABLE_EXCESS * get_figure(verdict, "max_busy_ns"), LEAST_EXCESS_NS))
        return printer_format(out,
                              "No rank is clearly longer outside MPI, but rank %s computes for %s "
                              "against a mean of %s.%s",
                              show_id(out, verdict, "max_compute_rank"),
                              show_duration(out, verdict, "max_compute_ns"),
                              show_duration(out, verdict, "mean_compute_ns"), mpi);
    if (!last)
        return printer_format(out, "No rank is clearly slower than the rest.%s", mpi);

    const char *waiting = show_ranks(out, verdict, "waiting_ranks"),
               *function = get_text(verdict, "function");
    const char *who = waiting ? printer_format(out, "%s wait%s in MPI for rank %s, which", waiting,
                                               strpbrk(waiting, ",-") ? "" : "s", last)
                              : printer_format(out, "rank %s", last);
    return printer_format(
        out, "%s is busy for %s against a mean of %s.%s Balancing would save about %s.%s", who,
        show_duration(out, verdict, "max_busy_ns"), show_duration(out, verdict, "mean_busy_ns"),
        function ? printer_format(out, " Its extra time is in %s (+%s).", function,
                                  show_duration(out, verdict, "function_extra_ns"))
                 : "",
        show_duration(out, verdict, "saving_ns"), mpi);
}

static const char *show_region(TextPrinter *out, const json_t *region, const char *key)
{
    const char *body = get_text(region, key);
    if (!body)
        return printer_format(out, "a region under %s (%s)", get_text(region, "function"),
                              or_not_measured(show_place(out, region, "file")));
    return get_flag(region, "more_bodies") ? printer_format(out, "%s and others", body) : body;
}

const char *describe_openmp(TextPrinter *out, const json_t *document)
{
    const json_t *verdict = get_member(document, "openmp"), *region = get_member(verdict, "region");
    if (get_real(verdict, "wait_share") < NOTABLE_WAIT)
        return NULL;
    const char *wait = printer_format(out, "threads wait for %s of their time (%s)",
                                      show_share(out, verdict, "wait_share"),
                                      show_duration(out, verdict, "wait_ns"));
    if (get_figure(verdict, "between_regions_ns") > get_figure(region, "wait_ns"))
        return printer_format(out, "%s, %s of it between regions, while one thread works alone",
                              wait, show_duration(out, verdict, "between_regions_ns"));
    return printer_format(out, "%s, %s of it in %s, whose imbalance is %s", wait,
                          show_duration(out, region, "wait_ns"), show_region(out, region, "body"),
                          or_not_measured(show_share(out, region, "imbalance")));
}

/* A column of nothing but zeros is left out. */
static const char *key_if_any(const json_t *rows, const char *key)
{
    foreach_row(row, rows)
        if (get_figure(row, key))
            return key;
    return "";
}

/* Of ranks or of quantiles, with the columns that `all` ranks need. */
static void print_rank_table(const json_t *all, const GPtrArray *rows, TextPrinter *out)
{
    const Column columns[] = {
        {"Ranks", "quantile?", show_text, TRUE, 0},
        {"Rank", "rank?", show_id, FALSE, 0},
        {"Threads", any_has_several(all, "threads") ? "threads?" : "", show_count, FALSE, 0},
        {"Compute", "compute_ns", show_duration, FALSE, 0},
        {"MPI", key_if_any(all, "mpi_ns"), show_duration, FALSE, 0},
        {"OpenMP wait", key_if_any(all, "openmp_wait_ns"), show_duration, FALSE, 0},
        {"I/O", "io_ns", show_duration, FALSE, 0},
        {"Sleep", "sleep_ns", show_duration, FALSE, 0},
        {"No core", key_if_any(all, "no_core_ns"), show_duration, FALSE, 0},
        {"Init+Final", key_if_any(all, "mpi_setup_ns"), show_duration, FALSE, 0},
        {"Peak memory", "peak_memory", show_size, FALSE, 0},
        {"Host", hosts_differ(all) ? "host?" : "", show_text, TRUE, HOST_WIDTH},
        {0},
    };
    foreach(const json_t, row, rows)
        printer_add_row(out, columns, row);
    printer_end_table(out, columns, TABLE_PLAIN);
}

static int busiest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE(get_figure(*(json_t *const *)b, "busy_ns"),
                   get_figure(*(json_t *const *)a, "busy_ns"));
}

static void print_times(const json_t *document, guint limit, TextPrinter *out)
{
    const json_t *all = get_member(document, "rows");
    gboolean are_many = limit && json_array_size(all) > MAX(MOST_RANK_ROWS, limit);
    g_autoptr(GPtrArray) rows = g_ptr_array_new(), outliers = g_ptr_array_new();
    foreach_row(row, are_many ? get_member(document, "distribution") : all)
        g_ptr_array_add(rows, (gpointer)row);
    if (are_many)
        printer_printf(out, "%zu ranks, each column on its own ('--limit 0' shows every rank)",
                       json_array_size(all));
    print_rank_table(all, rows, out);
    if (!are_many || !get_member(document, "balance"))
        return;
    foreach_row(row, all)
        if (get_flag(row, "outlier"))
            g_ptr_array_add(outliers, (gpointer)row);
    g_ptr_array_sort(outliers, busiest_first);
    printer_line(out, "");
    printer_line(out,
                 outliers->len
                     ? printer_format(out, "Outliers in time outside MPI: %u, the busiest first",
                                      outliers->len)
                     : "No rank is an outlier in time outside MPI.");
    g_ptr_array_set_size(outliers, rows_within(limit, outliers->len));
    print_rank_table(all, outliers, out);
}

static void print_section(const char *title, const Column *columns, const json_t *rows,
                          TextPrinter *out)
{
    if (!json_array_size(rows))
        return;
    printer_line(out, "");
    printer_line(out, title);
    printer_narrow_table(out, columns, rows);
}

static void print_spreads(const json_t *document, TextPrinter *out)
{
    /* clang-format off */
#define SPREAD_COLUMNS \
    {"Min", "min_ns", show_duration, FALSE, 0}, {"Mean", "mean_ns", show_duration, FALSE, 0}, \
    {"Max", "max_ns", show_duration, FALSE, 0}, {"Rank", "max_rank", show_id, FALSE, 0}
    /* clang-format on */
    static const Column calls[] = {
        SPREAD_COLUMNS,
        {"Call", "call", show_text, TRUE, 0},
        {"Where", "file", show_place, TRUE, PLACE_WIDTH},
        {"Caller", "function", show_text, TRUE, 0},
        {0},
    };
    static const Column functions[] = {
        SPREAD_COLUMNS,
        {"Imbalance", "imbalance", show_share, FALSE, 0},
        {"Function", "name", show_text, TRUE, 0},
        {0},
    };
    print_section("Time in MPI for each rank, by call and calling line", calls,
                  get_member(document, "mpi_calls"), out);
    if (get_length(document, "rows") > 1)
        print_section(
            "Time outside MPI for each rank, the most uneven first (imbalance: max / mean - 1)",
            functions, get_member(document, "functions"), out);
}

static void print_ranks(const ViewRequest *request, const json_t *document, TextPrinter *out)
{
    static const Column regions[] = {
        {"Work", "work_ns", show_duration, FALSE, 0},
        {"Wait", "wait_ns", show_duration, FALSE, 0},
        {"%", "wait_share", show_share, FALSE, 0},
        {"Threads", "threads", show_count, FALSE, 0},
        {"Imbalance", "imbalance", show_share, FALSE, 0},
        {"Region", "body", show_region, TRUE, 0},
        {0},
    };
    const char *reason = get_text(document, "not_measured");
    if (reason) {
        printer_printf(out, "Time by rank: not measured: %s", reason);
        return;
    }
    const char *ranks = describe_ranks(out, document), *openmp = describe_openmp(out, document);
    printer_fact(out, "Balance", ranks);
    printer_fact(out, "OpenMP", openmp);
    printer_fact(out, "Missing", show_ranks(out, document, "missing_ranks"));
    if (ranks || openmp || get_text(document, "missing_ranks"))
        printer_line(out, "");
    print_times(document, request->limit, out);
    print_spreads(document, out);
    print_section(
        "OpenMP regions, summed over threads (imbalance: of each thread's whole work there)",
        regions, get_member(document, "regions"), out);
}

const View ranks_view = {
    .name = "ranks",
    .summary = "who waits for whom: each rank's time in compute, MPI, OpenMP and I/O; imbalance",
    .build = build_ranks,
    .print = print_ranks,
    .text_rows = 10,
    .needs = HOLDS_RUN,
};
