#include "analysis/measures/balance.h"
#include "base/containers.h"
#include "base/ranges.h"
#include "profile/breakdown.h"
#include <math.h>

/* A thread with less of the lead's CPU time only helps, and its sleep is no loss. */
#define WORKING_SHARE 0.05
/* Of the last rank's time: a smaller saving is not worth a word. */
#define NOTABLE_SAVING 0.05
/* Of a rank's lead over the mean. If its extra work explains less, the rest is the machine's. */
#define LEAST_EXPLAINED 0.5

typedef struct {
    guint64 all, no_core;
} OwnTime;

/* Items, and the present rank's time in each. */
typedef struct {
    GArray *items;
    GArray *own;     /* of OwnTime, by item */
    GArray *touched; /* the indices at which that is not 0 */
    /* Each gives an item's index plus 1. */
    GHashTable *by_item;
    guint32 *by_stack; /* 0 if not yet known */
} CostTable;

typedef struct {
    Query *query;
    ThreadTimes times, counted;
    CountedFit *fits; /* by thread index */
    CostTable functions, calls;
    guint8 *works, *yields_in_mpi; /* by thread index */
    StackState yielding;           /* stands for such a thread's waits in no known place */
} BalanceBuilder;

ThreadTimes sort_by_thread(Query *query, const MetricId *ids, guint count, StackState *states)
{
    const Profile *profile = query->profile;
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    for (guint i = 0; i < count; i++)
        g_ptr_array_extend_and_steal(samples, query_samples(query, query_metric(query, ids[i])));
    ThreadTimes times = {g_new(const Sample *, samples->len + 1),
                         g_new0(guint, profile->threads->len + 2), states};
    foreach(const Sample, sample, samples)
        times.starts[sample->thread + 2]++;
    for (guint i = 2; i <= profile->threads->len; i++)
        times.starts[i] += times.starts[i - 1];
    foreach(const Sample, sample, samples)
        times.samples[times.starts[sample->thread + 1]++] = sample;
    return times;
}

static guint hash_item(gconstpointer data)
{
    const RankCost *item = data;
    return item->group ? item->group->id
                       : wide_hash(item->mpi_call) + (item->frame ? site_hash(item->frame) : 0);
}

static gboolean same_item(gconstpointer left, gconstpointer right)
{
    const RankCost *a = left, *b = right;
    if (a->group)
        return a->group == b->group;
    return a->mpi_call == b->mpi_call &&
           (a->frame && b->frame ? site_equal(a->frame, b->frame) : a->frame == b->frame);
}

static CostTable table_new(const Profile *profile)
{
    return (CostTable){g_array_new(FALSE, FALSE, sizeof(RankCost)),
                       g_array_new(FALSE, TRUE, sizeof(OwnTime)),
                       g_array_new(FALSE, FALSE, sizeof(guint)),
                       g_hash_table_new_full(hash_item, same_item, g_free, NULL),
                       g_new0(guint32, profile->nodes->len)};
}

static RankCost item_of(Query *query, const StackState *state)
{
    if (state->mpi_call)
        return (RankCost){.mpi_call = state->mpi_call, .frame = state->user};
    const Frame *frame = state->user ? state->user : state->leaf;
    return (RankCost){.group = query_group(query, frame), .frame = frame};
}

static void charge(BalanceBuilder *builder, guint32 stack, const StackState *state, guint64 ns)
{
    CostTable *table = state->mpi_call ? &builder->calls : &builder->functions;
    guint32 *number = &table->by_stack[stack];
    if (!*number) {
        RankCost item = item_of(builder->query, state);
        if (!(*number = lookup_uint(table->by_item, &item))) {
            *number = g_array_append_val(table->items, item)->len;
            g_array_set_size(table->own, *number);
            g_hash_table_insert(table->by_item, memcpy(g_new(RankCost, 1), &item, sizeof item),
                                GUINT_TO_POINTER(*number));
        }
    }
    guint index = *number - 1;
    OwnTime *own = &g_array_index(table->own, OwnTime, index);
    if (ns && !own->all)
        g_array_append_val(table->touched, index);
    own->all += ns;
    own->no_core += state->activity == ACTIVITY_NO_CORE ? ns : 0;
}

static void table_close_rank(CostTable *table, gint64 rank)
{
    for (guint i = 0; i < table->touched->len; i++) {
        guint index = g_array_index(table->touched, guint, i);
        OwnTime *own = &g_array_index(table->own, OwnTime, index);
        RankCost *item = &g_array_index(table->items, RankCost, index);
        RankSpread *spread = &item->spread;
        spread->min = spread->present++ ? MIN(spread->min, own->all) : own->all;
        spread->max_rank = own->all > spread->max ? rank : spread->max_rank;
        spread->max = MAX(spread->max, own->all);
        spread->sum += own->all;
        item->no_core += own->no_core;
        *own = (OwnTime){0};
    }
    g_array_set_size(table->touched, 0);
}

static GArray *table_finish(CostTable *table, guint ranks)
{
    for (guint i = 0; i < table->items->len; i++) {
        RankSpread *spread = &g_array_index(table->items, RankCost, i).spread;
        spread->min = spread->present < ranks ? 0 : spread->min;
    }
    g_array_unref(table->own);
    g_array_unref(table->touched);
    g_hash_table_unref(table->by_item);
    g_free(table->by_stack);
    return table->items;
}

typedef struct {
    const Thread *thread;
    guint64 compute, busy, busy_no_core, in_mpi, in_finalize, in_openmp, useful;
    guint64 yielding; /* without a core, in no known place */
    guint64 calling;  /* in MPI calls that the program made */
    gboolean is_in_team;
} ThreadSums;

/* The collector's word for a thread that gives its core away at once, and so is never sampled. */
static gboolean is_yielding(const StackState *state)
{
    return is_unplaced(state) && frame_is_marker(state->leaf, MARKER_UNKNOWN);
}

static gboolean is_useful(const StackState *state)
{
    return !state->mpi_call && !is_unplaced(state) &&
           !(state->leaf && frame_is_marker(state->leaf, MARKER_OPENMP_WAIT));
}

static ThreadSums sums_of(const BalanceBuilder *builder, const Thread *thread)
{
    ThreadSums sums = {.thread = thread};
    for (guint i = 0; i < builder->fits[thread->index].samples; i++) {
        Sample sample = fitted_sample(&builder->fits[thread->index], i);
        const StackState *state = &builder->times.states[sample.stack];
        guint64 ns = sample.value;
        sums.useful += is_useful(state) ? ns : 0;
        sums.compute += state->activity == ACTIVITY_COMPUTE ? ns : 0;
        sums.busy += state->mpi_call || is_unplaced(state) ? 0 : ns;
        sums.busy_no_core += state->activity == ACTIVITY_NO_CORE && !is_unplaced(state) ? ns : 0;
        sums.yielding += is_yielding(state) ? ns : 0;
        sums.in_openmp += state->activity == ACTIVITY_OPENMP_WAIT ? ns : 0;
        sums.in_mpi += state->activity == ACTIVITY_MPI ? ns : 0;
        sums.calling += state->mpi_call && state->user ? ns : 0;
        sums.in_finalize += state->mpi_traits & TRAIT_BIT(TRAIT_MPI_FINALIZE) ? ns : 0;
        sums.is_in_team |= is_in_team(state);
    }
    const CountedFit *fit = &builder->fits[thread->index];
    if (fit->is_counted) {
        /* There may be no sample to share it out. */
        sums.useful += fit->outside - MIN(fit->outside, sums.busy);
        sums.busy = fit->outside;
    }
    return sums;
}

static int leads_first(gconstpointer left, gconstpointer right)
{
    const ThreadSums *a = left, *b = right;
    return a->calling != b->calling   ? COMPARE(b->calling, a->calling)
           : a->compute != b->compute ? COMPARE(b->compute, a->compute)
                                      : COMPARE(b->busy, a->busy);
}

/* Finds the rank's lead thread in each recording, and the threads that work. */
static void choose_threads(BalanceBuilder *builder, RankTimes *rank, const GPtrArray *threads)
{
    g_autoptr(GArray) all_sums = g_array_new(FALSE, FALSE, sizeof(ThreadSums));
    guint64 most_compute = 0;
    foreach(const Thread, thread, threads) {
        builder->fits[thread->index] =
            fit_to_counts(builder->query, thread, &builder->times, &builder->counted);
        ThreadSums sums = sums_of(builder, thread);
        most_compute = MAX(most_compute, sums.compute);
        g_array_append_val(all_sums, sums);
    }
    g_array_sort(all_sums, leads_first);
    g_autoptr(GHashTable) led = g_hash_table_new(NULL, NULL);
    foreach_value(const ThreadSums, sums, all_sums) {
        gboolean leads = g_hash_table_add(led, sums->thread->image->process->collector->recording);
        /* MPI yields as it waits, where ranks outnumber cores. Some OpenMP runtimes do so too. */
        gboolean yields_in_mpi = sums->calling && sums->calling >= sums->in_openmp;
        builder->yields_in_mpi[sums->thread->index] = yields_in_mpi;
        if (leads) {
            rank->busy += sums->busy;
            rank->busy_no_core += sums->busy_no_core;
            rank->in_mpi += sums->in_mpi + (yields_in_mpi ? sums->yielding : 0);
            rank->in_finalize += sums->in_finalize;
        }
        Worker worker = {sums->thread, builder->fits[sums->thread->index].is_counted, sums->busy,
                         sums->useful, builder->fits[sums->thread->index].in_hooks};
        if (!sums_index || sums->is_in_team)
            g_array_append_val(rank->workers, worker);
        gboolean works = leads || sums->calling || sums->is_in_team ||
                         sums->compute > WORKING_SHARE * most_compute;
        builder->works[sums->thread->index] = works;
        rank->threads += works;
    }
}

/* Adds the rank's time to `time` and to the tables. Only CPU samples are counted ones. */
static void weigh_threads(BalanceBuilder *builder, const GPtrArray *threads, guint64 *time)
{
    foreach(const Thread, thread, threads) {
        for (guint i = 0; i < builder->fits[thread->index].samples; i++) {
            Sample sample = fitted_sample(&builder->fits[thread->index], i);
            const StackState *state = &builder->times.states[sample.stack];
            if ((!builder->works[thread->index] && !sample.count) ||
                (builder->fits[thread->index].is_counted && !sample.value))
                continue;
            if (builder->yields_in_mpi[thread->index] && is_yielding(state))
                state = &builder->yielding;
            time[state->activity] += sample.value;
            if (state->activity != ACTIVITY_OPENMP_WAIT && !is_unplaced(state))
                charge(builder, sample.stack, state, sample.value);
        }
    }
}

static guint64 peak_memory_of(const Profile *profile, const GPtrArray *threads)
{
    guint64 peak = NOT_MEASURED;
    foreach(const Thread, thread, threads) {
        const Process *process = thread->image->process;
        if (profile_is_whole_time(profile))
            peak = figure_max(peak, account_memory_floor(&process->account));
        if (process->collector->rank == process->rank && process->collector->highest_memory)
            peak = figure_max(peak, process->collector->highest_memory);
    }
    return peak;
}

static int by_rank(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(Thread *const *)a)->image->process->rank,
                   (*(Thread *const *)b)->image->process->rank);
}

GPtrArray *group_by_rank(const Query *query, const Metric *needed)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    foreach(Thread, thread, query->threads)
        if (!needed || !g_hash_table_contains(needed->unmeasured, thread->image->process))
            g_ptr_array_add(threads, thread);
    g_ptr_array_sort(threads, by_rank);
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    foreach(Thread, thread, threads) {
        if (!thread_index || by_rank(&threads->pdata[thread_index - 1], &thread) != 0)
            g_ptr_array_add(groups, g_ptr_array_new());
        g_ptr_array_add(groups->pdata[groups->len - 1], thread);
    }
    if (groups->len > 1 && ((Thread *)threads->pdata[0])->image->process->rank == NO_RANK)
        g_ptr_array_remove_index(groups, 0);
    return groups;
}

/* Sums over several runs compare only if each rank took part in all of them. */
static gboolean are_of_the_same_runs(const GPtrArray *groups)
{
    g_autoptr(GHashTable) all = g_hash_table_new(NULL, NULL);
    guint fewest = G_MAXUINT;
    foreach(const GPtrArray, threads, groups) {
        g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
        foreach(const Thread, thread, threads) {
            g_hash_table_add(own, thread->image->process->collector->recording);
            g_hash_table_add(all, thread->image->process->collector->recording);
        }
        fewest = MIN(fewest, g_hash_table_size(own));
    }
    return fewest >= g_hash_table_size(all);
}

/* The second term is what sampling alone could make of equal ranks. */
static gboolean is_notable(double excess, guint64 whole)
{
    return excess > MAX(NOTABLE_SAVING * whole, sqrt(whole * SAMPLE_NS));
}

/* `stretch` leads from time with a core to wall time. */
static guint64 due_to_work(double excess, double excess_work, double stretch)
{
    double explained = MAX(excess_work, 0) * stretch;
    return excess > 0 && explained >= LEAST_EXPLAINED * excess ? excess : explained;
}

static void find_culprit(BalanceBuilder *builder, Balance *balance, const GPtrArray *threads,
                         double stretch)
{
    guint count = balance->ranks->len;
    guint64 unused[ACTIVITY_COUNT] = {0};
    double most_work = 0;
    const CostTable *functions = &builder->functions;
    weigh_threads(builder, threads, unused);
    foreach_value(const RankCost, item, functions->items) {
        OwnTime own = g_array_index(functions->own, OwnTime, item_index);
        guint64 mean = item->spread.sum / count;
        double excess = (double)own.all - mean,
               excess_work = excess - own.no_core + (double)item->no_core / count;
        if (excess_work > most_work) {
            most_work = excess_work;
            balance->culprit = item->group;
            balance->culprit_extra = due_to_work(excess, excess_work, stretch);
        }
    }
}

static void find_awaited(BalanceBuilder *builder, Balance *balance, const GPtrArray *groups)
{
    const RankTimes *ranks = (const RankTimes *)balance->ranks->data, *last = ranks;
    guint count = balance->ranks->len;
    guint64 busy = 0, work = 0;
    foreach_value(const RankTimes, rank, balance->ranks) {
        busy += rank->busy;
        work += rank->busy - rank->busy_no_core;
        last = rank->busy > last->busy ? rank : last;
    }
    if (count < 2)
        return;
    balance->mean_busy = busy / count;
    guint64 excess = last->busy - balance->mean_busy, own_work = last->busy - last->busy_no_core;
    if (!is_notable(excess, last->busy))
        return;
    double excess_work = own_work - (double)work / count, stretch = (double)busy / MAX(work, 1);
    if (!is_notable(excess_work, own_work)) {
        balance->starved = excess_work * stretch < excess / 2.0 ? last : NULL;
        return;
    }
    balance->awaited = last;
    balance->saving = due_to_work(excess, excess_work, stretch);
    find_culprit(builder, balance, groups->pdata[last - ranks], stretch);
}

static int most_above_mean_first(gconstpointer left, gconstpointer right, gpointer data)
{
    const RankSpread *a = &((const RankCost *)left)->spread,
                     *b = &((const RankCost *)right)->spread;
    guint ranks = GPOINTER_TO_UINT(data);
    int order = COMPARE(b->max - b->sum / ranks, a->max - a->sum / ranks);
    return order ? order : COMPARE(b->sum, a->sum);
}

static int costliest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const RankCost *)b)->spread.sum, ((const RankCost *)a)->spread.sum);
}

Balance *balance_new(Query *query)
{
    const Profile *profile = query->profile;
    g_autofree guint8 *works = g_new0(guint8, profile->threads->len);
    g_autofree guint8 *yields_in_mpi = g_new0(guint8, profile->threads->len);
    g_autofree CountedFit *fits = g_new0(CountedFit, profile->threads->len);
    g_autofree StackState *states = profile_stack_states(profile);
    static const MetricId sampled[] = {METRIC_CPU, METRIC_OFF_CPU, METRIC_WAITS};
    BalanceBuilder builder = {
        .query = query,
        .times = sort_by_thread(query, sampled, G_N_ELEMENTS(sampled), states),
        .counted = sort_by_thread(query, &(MetricId){METRIC_MPI_TIME}, 1, states),
        .fits = fits,
        .functions = table_new(profile),
        .calls = table_new(profile),
        .works = works,
        .yields_in_mpi = yields_in_mpi,
        .yielding = {.mpi_call = profile_string(profile, MPI_UNNAMED), .activity = ACTIVITY_MPI},
    };
    Balance *balance = g_new0(Balance, 1);
    balance->ranks = g_array_new(FALSE, FALSE, sizeof(RankTimes));
    g_autoptr(GPtrArray) groups = group_by_rank(query, query_metric(query, METRIC_CPU));
    foreach(const GPtrArray, threads, groups) {
        const Process *process = ((const Thread *)threads->pdata[0])->image->process;
        RankTimes rank = {.rank = process->rank,
                          .host = process->collector->host,
                          .peak_memory = peak_memory_of(profile, threads),
                          .workers = g_array_new(FALSE, FALSE, sizeof(Worker))};
        choose_threads(&builder, &rank, threads);
        weigh_threads(&builder, threads, rank.time);
        table_close_rank(&builder.functions, rank.rank);
        table_close_rank(&builder.calls, rank.rank);
        g_array_append_val(balance->ranks, rank);
    }
    balance->can_compare_ranks = are_of_the_same_runs(groups);
    if (balance->can_compare_ranks)
        find_awaited(&builder, balance, groups);

    balance->functions = table_finish(&builder.functions, groups->len);
    balance->calls = table_finish(&builder.calls, groups->len);
    g_array_sort_with_data(balance->functions, most_above_mean_first,
                           GUINT_TO_POINTER(groups->len));
    g_array_sort(balance->calls, costliest_first);
    balance_regions(balance, query, &builder.times);
    g_free(builder.times.samples);
    g_free(builder.times.starts);
    g_free(builder.counted.samples);
    g_free(builder.counted.starts);
    return balance;
}

void balance_free(Balance *balance)
{
    foreach_value(const RankTimes, rank, balance->ranks)
        g_array_unref(rank->workers);
    g_array_unref(balance->ranks);
    g_array_unref(balance->functions);
    g_array_unref(balance->calls);
    g_array_unref(balance->regions);
    g_array_unref(balance->solos);
    g_free(balance);
}

GArray *waiting_ranks(const Balance *balance)
{
    GArray *waiting = ranges_new();
    const RankTimes *last = balance->awaited;
    foreach_value(const RankTimes, rank, balance->ranks) {
        guint64 lead = last->busy - rank->busy;
        if (lead >= balance->saving / 2 &&
            rank->in_mpi + rank->in_finalize >= last->in_mpi + lead / 2)
            ranges_add(waiting, rank->rank);
    }
    return waiting;
}
