/*
 * The page's section on MPI: the view's document, and tables from which the page works out the
 * same figures under the reader's filters. A table has a key in place of a path:
 *
 *   lines   the row of `lines`, times MPI_FIGURE_COUNT, plus the MpiFigure; set-up follows the last
 *   sizes   the class of size, times 2, plus 1 for bytes or 0 for messages
 *   pairs   the cell of the matrix, row by row, likewise; a cell is `block` ranks wide and high
 *   delays  the row of `late_functions`
 *
 * No table tells peers and sizes apart at once, and each has a limit that holds for any job.
 */
#include "html/parts.h"

#include "html/values.h"
#include "views/job/job.h"

#define MOST_VALUES 60000
/* Single ranks are kept up to here: 256 that all talk, or 10,000 with six neighbours each. */
#define MOST_PAIRS 65536
#define MOST_VALUES_BY_LANE (2 * (gsize)MOST_PAIRS)
/* So that a key fits 32 bits. */
#define LONGEST_SIDE 46340
/* As many as the page draws. */
#define BLOCKS_ON_A_SIDE 256

typedef struct {
    const MpiAccount *account;
    Dimensions *dimensions;
    const guint32 *intervals;
    json_t *parts;
    guint32 block, side;
} Builder;

/* MPI_NO_ROW leaves the sample out. */
typedef guint32 (*RowOf)(const Builder *builder, const Sample *sample);

static guint32 line_of(const Builder *builder, const Sample *sample)
{
    return builder->account->line_of[sample->stack];
}

static guint32 size_of(const Builder *builder, const Sample *sample)
{
    return mpi_size_class(builder->account->query->profile, sample);
}

static guint32 cell_of(const Builder *builder, const Sample *sample)
{
    MpiPair pair;
    return mpi_pair_of(builder->account->query->profile, sample, &pair)
               ? pair.from / builder->block * builder->side + pair.to / builder->block
               : MPI_NO_ROW;
}

static guint32 late_place_of(const Builder *builder, const Sample *sample)
{
    return builder->account->late_place_of[sample->stack];
}

static void gather(const Builder *builder, PageValues *values, const Metric *metric, RowOf row_of,
                   guint figure, guint figures, gboolean by_time)
{
    Query *query = builder->account->query;
    if (query_unmeasured(query, metric))
        return;
    const Sample *all = (const Sample *)metric->samples->data;
    g_autofree guint32 *keys = g_new0(guint32, metric->samples->len); /* plus 1 */
    g_autoptr(GPtrArray) chosen = query_samples(query, metric);
    foreach(const Sample, sample, chosen) {
        guint32 row = row_of(builder, sample);
        keys[sample - all] = row == MPI_NO_ROW ? 0 : row * figures + figure + 1;
    }
    for (guint i = 0; i < (by_time ? metric->steps : metric->samples)->len; i++) {
        const FlowStep *step = by_time ? &g_array_index(metric->steps, FlowStep, i) : NULL;
        const Sample *sample = &all[step ? step->sample : i];
        if (!keys[sample - all])
            continue;
        guint32 region = profile_label(query->profile, sample->labels, LABEL_REGION);
        PageValue value = {dimensions_region(builder->dimensions, region),
                           step ? builder->intervals[step->interval] : NO_INTERVAL,
                           keys[sample - all] - 1,
                           MIN(step ? step->value : sample->value, G_MAXINT64)};
        page_values_add(values, sample->thread, value);
    }
}

/* One table if it fits. Else one by lane and one by time, as far as those do; else bare sums. */
static void put_tables(const Builder *builder, json_t *names, RowOf row_of, const MetricId *ids,
                       guint figures)
{
    const Query *query = builder->account->query;
    gboolean by_time = builder->intervals != NULL;
    for (guint i = 0; i < figures; i++) {
        const Metric *metric = query_metric(query, ids[i]);
        by_time &= !metric->samples->len || metric_has_steps(metric);
    }
    g_autoptr(PageValues) values = page_values_new(builder->dimensions, NULL);
    for (guint i = 0; i < figures; i++)
        gather(builder, values, query_metric(query, ids[i]), row_of, i, figures, by_time);

    const Resolution choices[] = {
        {TRUE, by_time, 0, MOST_VALUES},
        {TRUE, FALSE, 0, MOST_VALUES_BY_LANE},
        {FALSE, by_time, TIME_PARTS, MOST_VALUES},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(choices); i++) {
        if (page_values_count(values, choices[i]) > choices[i].most_values)
            continue;
        page_values_put_part(values, choices[i], builder->parts, names);
        if (choices[i].by_lane && choices[i].by_time == by_time)
            return;
    }
    if (!json_array_size(names))
        page_values_put_part(values, (Resolution){0}, builder->parts, names);
}

void put_mpi_part(json_t *parts, const ViewRequest *request, Dimensions *dimensions,
                  const guint32 *intervals)
{
    static const MetricId volumes[] = {METRIC_MPI_MESSAGES, METRIC_MPI_BYTES},
                          delay = METRIC_MPI_DELAY;
    Query *query = request->query;
    const Metric *calls = query_metric(query, METRIC_MPI_CALLS);
    if (!calls->samples->len || query_unmeasured(query, calls))
        return;
    g_autoptr(MpiAccount) account = mpi_account_new(query);
    if (!account->rank_count || !account->lines->len)
        return;
    json_t *part = put_object(parts, "mpi");
    put_mpi(part, request, account);

    guint32 last = MAX(account->world_size, 1) - 1;
    guint32 block = account->pairs->len <= MOST_PAIRS && last < LONGEST_SIDE
                        ? 1
                        : mpi_block_size(account, BLOCKS_ON_A_SIDE);
    Builder builder = {account, dimensions, intervals, parts, block, last / block + 1};
    put_figure(part, "block", block);
    json_t *tables = put_object(part, "tables");
    put_tables(&builder, put_array(tables, "lines"), line_of, mpi_figure_metrics, MPI_FIGURE_COUNT);
    put_tables(&builder, put_array(tables, "sizes"), size_of, volumes, 2);
    put_tables(&builder, put_array(tables, "pairs"), cell_of, volumes, 2);
    put_tables(&builder, put_array(tables, "delays"), late_place_of, &delay, 1);
}
