/* The document of the view mpi. mpi_text.c prints it. */
#include "views/job/job.h"

/* The page has a picture of all pairs, and needs only the first of these rows. */
#define RANK_ROWS_ON_PAGE 100
#define PICTURE_SIDE 32

static const char *why_not(const MpiAccount *account, MetricId id)
{
    const char *reason = query_unmeasured(account->query, query_metric(account->query, id));
    return reason || account->world_size || id == METRIC_MPI_TIME || id == METRIC_MPI_CALLS
               ? reason
               : "Assay does not know the ABI of this MPI library";
}

static const char *why_nothing(const MpiAccount *account)
{
    const char *reason = why_not(account, METRIC_MPI_CALLS);
    return reason || account->rank_count ? reason : "the chosen processes did not call MPI_Init";
}

/* Which figures were measured. */
typedef struct {
    gboolean has[MPI_FIGURE_COUNT];
} Measured;

static void put_figures(json_t *row, const guint64 *figures, Measured measured)
{
    static const char *const keys[] = {
        [MPI_FIGURE_TIME] = "time_ns",      [MPI_FIGURE_WAIT] = "wait_ns",
        [MPI_FIGURE_CALLS] = "calls",       [MPI_FIGURE_BYTES] = "bytes",
        [MPI_FIGURE_MESSAGES] = "messages",
    };
    for (MpiFigure figure = 0; figure < MPI_FIGURE_COUNT; figure++)
        put_figure(row, keys[figure], measured.has[figure] ? figures[figure] : NOT_MEASURED);
}

static MpiCallRow sum_of(const MpiAccount *account, gboolean of_setup)
{
    MpiCallRow sum = {0};
    foreach(const MpiCallRow, call, account->calls)
        for (MpiFigure figure = 0; call->is_setup == of_setup && figure < MPI_FIGURE_COUNT;
             figure++)
            sum.figures[figure] += call->figures[figure];
    return sum;
}

/* Without start-up and shut-down. */
static void put_calls(json_t *document, const MpiAccount *account, gboolean by_line,
                      Measured measured, guint limit)
{
    guint64 whole = sum_of(account, FALSE).figures[MPI_FIGURE_TIME];
    json_t *rows = put_array(document, by_line ? "lines" : "calls");
    guint count = 0;
    foreach(const MpiCallRow, call, by_line ? account->lines : account->calls) {
        if (call->is_setup || (++count > limit && limit))
            continue;
        json_t *row = append_object(rows);
        put_text(row, "call", call->call);
        if (by_line)
            put_site(row, account->query, call->frame);
        put_figures(row, call->figures, measured);
        guint64 mean = call->figures[MPI_FIGURE_TIME] / MAX(account->rank_count, 1);
        put_share(row, "time_share", call->figures[MPI_FIGURE_TIME], whole);
        put_figure(row, "min_ns", call->least_ns);
        put_figure(row, "mean_ns", mean);
        put_figure(row, "max_ns", call->most_ns);
        put_integer(row, "max_rank", call->most_rank != NO_RANK, call->most_rank);
    }
    put_figure(document, by_line ? "omitted_lines" : "omitted_calls",
               count - json_array_size(rows));
}

static void put_volume(json_t *row, MpiVolume volume)
{
    put_figure(row, "messages", volume.messages);
    put_figure(row, "bytes", volume.bytes);
}

static void put_sizes(json_t *rows, const MpiAccount *account)
{
    for (guint index = 0; index < MPI_SIZE_CLASSES; index++) {
        if (!account->sizes[index].messages && !account->sizes[index].bytes)
            continue;
        json_t *row = append_object(rows);
        put_figure(row, "size", index ? G_GUINT64_CONSTANT(1) << (index - 1) : 0);
        put_volume(row, account->sizes[index]);
    }
}

static void put_pairs(json_t *document, const GArray *pairs, guint limit)
{
    json_t *rows = put_array(document, "pairs");
    for (guint i = 0; i < rows_within(limit, pairs->len); i++) {
        const MpiPair *pair = &g_array_index(pairs, MpiPair, i);
        json_t *row = append_object(rows);
        put_figure(row, "from", pair->from);
        put_figure(row, "to", pair->to);
        put_volume(row, pair->volume);
    }
    put_figure(document, "omitted_pairs", pairs->len - json_array_size(rows));
}

/* For the text: the bytes between blocks of ranks, in a row for each block that sends. */
static void put_picture(json_t *picture, const MpiAccount *account)
{
    guint32 block = (MAX(account->world_size, 1) - 1) / PICTURE_SIDE + 1;
    guint32 side = (MAX(account->world_size, 1) - 1) / block + 1;
    guint64 cells[PICTURE_SIDE][PICTURE_SIDE] = {0};
    gboolean sends[PICTURE_SIDE] = {0};
    foreach_value(const MpiPair, pair, account->pairs) {
        cells[pair->from / block][pair->to / block] += pair->volume.bytes;
        sends[pair->from / block] |= pair->volume.bytes != 0;
    }
    put_figure(picture, "block", block);
    json_t *rows = put_array(picture, "rows");
    for (guint32 from = 0; from < side; from++) {
        if (!sends[from])
            continue;
        json_t *row = append_object(rows), *bytes = put_array(row, "bytes");
        put_figure(row, "from", (guint64)from * block);
        for (guint32 to = 0; to < side; to++)
            append_figure(bytes, cells[from][to]);
    }
}

static void put_delays(json_t *document, const MpiAccount *account, gboolean by_rank, guint limit)
{
    const GPtrArray *delays = by_rank ? account->late_ranks : account->late_places;
    guint64 whole = 0;
    foreach(const MpiDelay, delay, delays)
        whole += delay->delay_ns;
    json_t *rows = put_array(document, by_rank ? "late_ranks" : "late_functions");
    for (guint i = 0; i < rows_within(limit, delays->len); i++) {
        const MpiDelay *delay = delays->pdata[i];
        json_t *row = append_object(rows);
        put_figure(row, "rank", (guint64)delay->rank);
        put_site(row, account->query, delay->frame);
        put_figure(row, "delay_ns", delay->delay_ns);
        put_share(row, "share", delay->delay_ns, whole);
    }
    put_figure(document, by_rank ? "omitted_late_ranks" : "omitted_late_functions",
               delays->len - json_array_size(rows));
}

static void note_caveats(const MpiAccount *account)
{
    Query *query = account->query;
    query_note_caveats(query, query_metric(query, METRIC_MPI_CALLS));
    query_note_stray_focus(query);
    if (account->has_many_worlds)
        query_note(query, "several-worlds",
                   "MPI was started more than once, and ranks of the same number are added up");
}

void put_mpi(json_t *document, const ViewRequest *request, const MpiAccount *account)
{
    const char *reason = why_nothing(account);
    Measured measured;
    for (MpiFigure figure = 0; figure < MPI_FIGURE_COUNT; figure++)
        measured.has[figure] = !reason && !why_not(account, mpi_figure_metrics[figure]);
    if (!reason)
        note_caveats(account);
    put_text(document, "not_measured", reason);
    put_text(document, "bytes_not_measured", reason ? reason : why_not(account, METRIC_MPI_BYTES));
    put_text(document, "wait_not_measured", reason ? reason : why_not(account, METRIC_MPI_WAIT));
    put_text(document, "delay_not_measured", reason ? reason : why_not(account, METRIC_MPI_DELAY));
    put_text(document, "library", account->library);
    put_nonzero(document, "world_size", account->world_size);
    put_ranks(document, "ranks", account->ranks);
    put_figure(document, "rank_count", account->rank_count);
    put_figures(put_object(document, "total"), sum_of(account, FALSE).figures, measured);
    put_figures(put_object(document, "setup"), sum_of(account, TRUE).figures, measured);

    guint limit = request->limit;
    guint of_ranks = request->medium == MEDIUM_WEB_PAGE ? RANK_ROWS_ON_PAGE : limit;
    put_calls(document, account, FALSE, measured, limit);
    put_calls(document, account, TRUE, measured, limit);
    put_sizes(put_array(document, "sizes"), account);
    put_pairs(document, account->pairs, of_ranks);
    put_delays(document, account, TRUE, of_ranks);
    put_delays(document, account, FALSE, limit);
    if (request->medium == MEDIUM_TEXT)
        put_picture(put_object(document, "picture"), account);
}

static void build_mpi(const ViewRequest *request, json_t *document)
{
    g_autoptr(MpiAccount) account = mpi_account_new(request->query);
    put_mpi(document, request, account);
}

const View mpi_view = {
    .name = "mpi",
    .summary = "MPI's calls, the sizes of messages, who sends to whom, and who was late",
    .build = build_mpi,
    .print = print_mpi,
    .text_rows = 10,
    .needs = HOLDS_RUN,
};
