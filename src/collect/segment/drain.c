#include "collect/segment/parts.h"

#include "proc/clock.h"

#define NOTABLE_CHANGE (64 << 10)

#define MAX_COLUMNS HEAP_PEAK_NUMBER

/* The metric of each value of a heap's tally. */
static const MetricId heap_columns[MAX_COLUMNS] = {
    [HEAP_ALLOCATED] = METRIC_ALLOCATED, [HEAP_ALLOCATIONS] = METRIC_ALLOCATIONS,
    [HEAP_LIVE] = METRIC_HEAP_LIVE,      [HEAP_AT_PEAK] = METRIC_HEAP_PEAK,
    [HEAP_TEMPORARY] = METRIC_TEMPORARY, [HEAP_LARGEST] = METRIC_LARGEST};
static const MetricId mpi_columns[MPI_VALUES] = {[MPI_TICKS] = METRIC_MPI_TIME,
                                                 [MPI_CALLS] = METRIC_MPI_CALLS,
                                                 [MPI_BYTES] = METRIC_MPI_BYTES,
                                                 [MPI_MESSAGES] = METRIC_MPI_MESSAGES};

typedef struct {
    ThreadRecord record;
    Ref ref;
    char agent_name[16];
    gboolean ended;
    guint drains;
    guint64 stored_ns;
    guint64 new_samples, new_ns; /* not yet given to a stack */
    BlockedLog *blocked;         /* NULL unless it calls MPI */
} KnownThread;

/* Several tallies share one if a library was loaded at several addresses. */
typedef struct {
    KnownThread *thread;
    guint32 region, labels, stack;
    MetricId metric;
    guint64 now[MAX_COLUMNS], stored[MAX_COLUMNS];
} Counter;

typedef struct {
    Ref ref;
    Counter *counter;
} KnownTally;

static guint hash_counter(gconstpointer key)
{
    const Counter *counter = key;
    return (counter->thread->ref * 31 + counter->region + counter->labels) * 0x9e3779b1u +
           counter->stack;
}

static gboolean counters_are_equal(gconstpointer left, gconstpointer right)
{
    const Counter *a = left, *b = right;
    return a->thread == b->thread && a->region == b->region && a->labels == b->labels &&
           a->stack == b->stack && a->metric == b->metric;
}

static void free_thread(gpointer data)
{
    g_free(((KnownThread *)data)->blocked);
    g_free(data);
}

Drain *drain_new(SegmentView *view, Journal *journal, const AgentSettings *settings, guint32 image,
                 const char *executable)
{
    Drain *drain = g_new(Drain, 1);
    *drain = (Drain){
        .view = view,
        .journal = journal,
        .settings = settings,
        .image = image,
        .executable = executable,
        .pid = segment_view_header(view)->pid,
        .stack_ids = g_hash_table_new(NULL, NULL),
        .label_ids = g_hash_table_new(NULL, NULL),
        .placements = g_array_new(FALSE, TRUE, sizeof(Placement)),
        .threads = g_ptr_array_new_with_free_func(free_thread),
        .threads_by_ref = g_hash_table_new(NULL, NULL),
        .counters = g_hash_table_new_full(hash_counter, counters_are_equal, g_free, NULL),
        .tallies = g_array_new(FALSE, FALSE, sizeof(KnownTally)),
        .counters_by_ref = g_hash_table_new(NULL, NULL),
        .samples.refs = g_array_new(FALSE, FALSE, sizeof(Ref)),
        .mappings.refs = g_array_new(FALSE, FALSE, sizeof(Ref)),
    };
    if (settings->checks)
        defects_begin(drain);
    return drain;
}

static const SharedThread *shared_thread(Drain *drain, Ref ref)
{
    static const SharedThread unreadable;
    const SharedThread *shared = segment_view_at(drain->view, ref, sizeof *shared);
    return shared ? shared : &unreadable;
}

/* The agent learns a name only while the thread runs, so one from /proc may be newer. */
static void copy_name(KnownThread *thread, const SharedThread *shared)
{
    if (memcmp(thread->agent_name, shared->name, sizeof thread->agent_name) == 0)
        return;
    memcpy(thread->agent_name, shared->name, sizeof thread->agent_name);
    memcpy(thread->record.name, thread->agent_name, sizeof thread->record.name - 1);
}

static void find_new_threads(Drain *drain)
{
    g_autoptr(GArray) refs = segment_view_news(
        drain->view, segment_view_header(drain->view)->threads, &drain->seen_thread);
    for (guint i = 0; i < refs->len; i++) {
        KnownThread *thread = g_new0(KnownThread, 1);
        thread->ref = g_array_index(refs, Ref, i);
        const SharedThread *shared = shared_thread(drain, thread->ref);
        thread->record =
            (ThreadRecord){.image = drain->image, .tid = shared->tid, .start_ns = shared->start_ns};
        copy_name(thread, shared);
        thread_record_begin(&thread->record, drain->journal);
        g_ptr_array_add(drain->threads, thread);
        g_hash_table_insert(drain->threads_by_ref, GUINT_TO_POINTER(thread->ref), thread);
    }
}

static void add_tally(Drain *drain, Ref ref)
{
    const SharedTally *shared = segment_view_at(drain->view, ref, sizeof *shared);
    if (!shared)
        return;
    SharedTally own = *shared;
    Counter key = {.thread =
                       g_hash_table_lookup(drain->threads_by_ref, GUINT_TO_POINTER(own.thread)),
                   .metric = own.metric};
    if (!key.thread || own.metric >= METRIC_TYPE_COUNT ||
        metric_types[own.metric].number == DERIVED)
        return;
    key.stack = drain_stack_id(drain, own.stack);
    key.region = drain_region_id(drain, own.region);
    key.labels = drain_labels_id(drain, own.labels);
    KnownTally tally = {ref, g_hash_table_lookup(drain->counters, &key)};
    if (!tally.counter) {
        tally.counter = g_new(Counter, 1);
        *tally.counter = key;
        g_hash_table_add(drain->counters, tally.counter);
    }
    g_array_append_val(drain->tallies, tally);
    g_hash_table_insert(drain->counters_by_ref, GUINT_TO_POINTER(ref), tally.counter);
}

static void find_news(Drain *drain)
{
    /* Tallies first: the threads that they name are then sure to be listed. */
    g_autoptr(GArray) refs = segment_view_news(
        drain->view, segment_view_header(drain->view)->tallies, &drain->seen_tally);
    find_new_threads(drain);
    for (guint i = 0; i < refs->len; i++)
        add_tally(drain, g_array_index(refs, Ref, i));
}

static void read_tally(Drain *drain, const KnownTally *tally, guint64 peak_number)
{
    Counter *counter = tally->counter;
    gsize size = sizeof(SharedTally) + tally_value_count(counter->metric) * sizeof(guint64);
    const SharedTally *shared = segment_view_at(drain->view, tally->ref, size);
    if (!shared)
        return;
    counter->now[0] += shared->values[0];
    for (int i = 1; counter->metric == TALLY_MPI && i < MPI_VALUES; i++)
        counter->now[i] += shared->values[i];
    if (counter->metric != TALLY_HEAP)
        return;
    guint64 live = shared->values[HEAP_LIVE];
    counter->now[HEAP_ALLOCATIONS] += shared->values[HEAP_ALLOCATIONS];
    counter->now[HEAP_TEMPORARY] += shared->values[HEAP_TEMPORARY];
    counter->now[HEAP_LARGEST] = MAX(counter->now[HEAP_LARGEST], shared->values[HEAP_LARGEST]);
    counter->now[HEAP_LIVE] += live;
    counter->now[HEAP_AT_PEAK] +=
        shared->values[HEAP_PEAK_NUMBER] >= peak_number ? shared->values[HEAP_AT_PEAK] : live;
}

/* Hands out the thread's new CPU time evenly, to the last nanosecond. */
static guint64 take_cpu_time(KnownThread *thread, guint64 samples)
{
    guint64 share = samples >= thread->new_samples
                        ? thread->new_ns
                        : (guint64)((double)thread->new_ns * samples / thread->new_samples);
    thread->new_samples -= samples;
    thread->new_ns -= share;
    thread->stored_ns += share;
    return share;
}

static void count_new_samples(gpointer key, gpointer unused, gpointer unused_data)
{
    (void)unused, (void)unused_data;
    Counter *counter = key;
    if (counter->metric == METRIC_CPU && counter->now[0] > counter->stored[0])
        counter->thread->new_samples += counter->now[0] - counter->stored[0];
}

static JournalValue value_of(const Counter *counter, int column)
{
    return (JournalValue){.metric = counter->metric == TALLY_HEAP  ? heap_columns[column]
                                    : counter->metric == TALLY_MPI ? mpi_columns[column]
                                                                   : counter->metric,
                          .thread = counter->thread->record.id,
                          .region = counter->region,
                          .stack = counter->stack,
                          .value = counter->now[column],
                          .labels = counter->labels};
}

static void store_counter(gpointer key, G_GNUC_UNUSED gpointer unused, gpointer data)
{
    Counter *counter = key;
    Drain *drain = data;
    for (int i = 0; i < (int)MIN(tally_value_count(counter->metric), MAX_COLUMNS); i++) {
        JournalValue value = value_of(counter, i);
        guint64 now = counter->now[i], stored = counter->stored[i];
        gboolean is_level = metric_types[value.metric].kind == METRIC_LEVEL;
        counter->now[i] = 0;
        if (is_level ? now == stored : now <= stored)
            continue;
        value.value -= is_level ? 0 : stored;
        if (value.metric == METRIC_CPU)
            value.total = take_cpu_time(counter->thread, value.value);
        else if (value.metric == METRIC_EVENT)
            value.total = value.value * drain->settings->event_period;
        else if (value.metric == METRIC_MPI_TIME)
            value.value = scale_length(&drain->mpi.scale, value.value);
        journal_add(drain->journal, value);
        counter->stored[i] = now;
    }
}

static void store_level(gpointer key, G_GNUC_UNUSED gpointer unused, gpointer data)
{
    Counter *counter = key;
    int live = counter->metric == TALLY_HEAP ? HEAP_LIVE : 0;
    JournalValue now = value_of(counter, live);
    guint64 stored = counter->stored[live];
    memset(counter->now, 0, sizeof counter->now);
    if (metric_types[now.metric].kind != METRIC_LEVEL ||
        MAX(now.value, stored) - MIN(now.value, stored) < NOTABLE_CHANGE)
        return;
    journal_add_to_moment(((Drain *)data)->journal, now);
    counter->stored[live] = now.value;
}

static guint64 gain_since_peak(const Counter *counter)
{
    return counter->now[HEAP_LIVE] - MIN(counter->now[HEAP_LIVE], counter->now[HEAP_AT_PEAK]);
}

/* What the agent did not accept as a peak is the luck of samples, in the stacks that gained it. */
static void hold_live_to_peak(Drain *drain)
{
    const SegmentHeader *header = segment_view_header(drain->view);
    if (drain->settings->heap_mode != HEAP_MODE_SAMPLED || header->heap_live <= header->heap_peak)
        return;
    guint64 live = 0, peak = 0, gained = 0;
    GHashTableIter counters;
    Counter *counter;
    g_hash_table_iter_init(&counters, drain->counters);
    while (g_hash_table_iter_next(&counters, (gpointer *)&counter, NULL)) {
        if (counter->metric != TALLY_HEAP)
            continue;
        live += counter->now[HEAP_LIVE];
        peak += counter->now[HEAP_AT_PEAK];
        gained += gain_since_peak(counter);
    }
    guint64 excess = live - MIN(live, peak);
    g_hash_table_iter_init(&counters, drain->counters);
    while (excess && gained && g_hash_table_iter_next(&counters, (gpointer *)&counter, NULL)) {
        if (counter->metric != TALLY_HEAP)
            continue;
        guint64 gain = gain_since_peak(counter), part = (unsigned __int128)excess * gain / gained;
        counter->now[HEAP_LIVE] -= part;
        excess -= part;
        gained -= gain;
    }
}

static void read_tallies(Drain *drain)
{
    find_news(drain);
    guint64 peak_number = segment_view_header(drain->view)->heap_peak_number;
    for (guint i = 0; i < drain->tallies->len; i++)
        read_tally(drain, &g_array_index(drain->tallies, KnownTally, i), peak_number);
    hold_live_to_peak(drain);
}

void drain_levels(Drain *drain)
{
    read_tallies(drain);
    g_hash_table_foreach(drain->counters, store_level, drain);
}

void drain_add_open_call(Drain *drain, Ref tally, guint64 ticks, guint64 calls)
{
    Counter *counter = g_hash_table_lookup(drain->counters_by_ref, GUINT_TO_POINTER(tally));
    if (counter && counter->metric == TALLY_MPI) {
        counter->now[MPI_TICKS] += ticks;
        counter->now[MPI_CALLS] += calls;
    }
}

static void store_tallies(Drain *drain, guint64 now, gboolean has_ended)
{
    read_tallies(drain);
    /* After the tallies, so that a call which is still open is not in what was read. */
    if (mpi_begin(drain)) {
        mpi_count_open_calls(drain, now, has_ended);
        mpi_drain_parts(drain);
        mpi_drain_state(drain, now);
    }
    for (guint i = 0; i < drain->threads->len; i++) {
        KnownThread *thread = drain->threads->pdata[i];
        guint64 sampled_ns = shared_thread(drain, thread->ref)->sampled_ns;
        thread->new_ns = sampled_ns - MIN(sampled_ns, thread->stored_ns);
    }
    g_hash_table_foreach(drain->counters, count_new_samples, NULL);
    g_hash_table_foreach(drain->counters, store_counter, drain);
}

static void end_thread(Drain *drain, KnownThread *thread, guint64 image_end_ns)
{
    const SharedThread *shared = shared_thread(drain, thread->ref);
    copy_name(thread, shared);
    thread_record_write(&thread->record, drain->journal,
                        shared->end_ns ? shared->end_ns : image_end_ns, shared->cpu_ns);
    thread->ended = TRUE;
}

void drain_urgent(Drain *drain)
{
    crashes_drain(drain, FALSE);
    if (drain->settings->checks)
        defects_drain_news(drain);
    if (drain->settings->trace && annotations_begin(drain))
        annotations_drain_slices(drain);
    if (mpi_begin(drain))
        mpi_drain_parts(drain);
}

void drain_changes(Drain *drain, pid_t pid)
{
    annotations_drain(drain, now_ns());
    store_tallies(drain, now_ns(), FALSE);
    for (guint i = 0; i < drain->threads->len; i++) {
        KnownThread *thread = drain->threads->pdata[i];
        if (thread->ended)
            continue;
        if (shared_thread(drain, thread->ref)->end_ns) {
            end_thread(drain, thread, 0);
            continue;
        }
        /* Threads are named early in life, so look ever more rarely. */
        thread->drains++;
        if ((thread->drains & (thread->drains - 1)) == 0)
            thread_record_check_name(&thread->record, drain->journal, pid);
    }
    crashes_drain(drain, TRUE);
    if (drain->settings->checks)
        defects_drain(drain);
}

static void add_live_blocks(Drain *drain, GArray *blocks, SlotList *list, Ref newest)
{
    g_autoptr(GArray) news = segment_view_news(drain->view, newest, &list->seen);
    g_array_append_vals(list->refs, news->data, news->len);
    for (guint i = 0; i < list->refs->len; i++) {
        const SharedSlot *slot =
            segment_view_at(drain->view, g_array_index(list->refs, Ref, i), sizeof *slot);
        guint64 address = slot ? slot->address : SLOT_FREE;
        if (address <= SLOT_CHANGING)
            continue;
        Block block = slot->block;
        const Counter *owner =
            g_hash_table_lookup(drain->counters_by_ref, GUINT_TO_POINTER(block.tally));
        /* The slot may have been used again while we read it. */
        if (!owner || slot->address != address)
            continue;
        LiveBlock live = {address,
                          block.size,
                          block.weight,
                          block.flags,
                          list == &drain->samples,
                          owner->thread->record.id,
                          owner->region,
                          owner->stack};
        g_array_append_val(blocks, live);
    }
}

GArray *drain_live_blocks(Drain *drain)
{
    find_news(drain);
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(LiveBlock));
    add_live_blocks(drain, blocks, &drain->samples, segment_view_header(drain->view)->samples);
    add_live_blocks(drain, blocks, &drain->mappings, segment_view_header(drain->view)->mappings);
    return blocks;
}

static guint32 stack_or_none(Drain *drain, Ref node)
{
    return node ? drain_stack_id(drain, node) : 0;
}

void drain_list_threads(Drain *drain, GArray *live_threads)
{
    find_new_threads(drain);
    for (guint i = 0; i < drain->threads->len; i++) {
        const KnownThread *thread = drain->threads->pdata[i];
        if (thread->ended || !thread->record.tid)
            continue;
        SharedThread shared = *shared_thread(drain, thread->ref);
        if (shared.end_ns)
            continue;
        LiveThread live = {&thread->record, stack_or_none(drain, shared.team.origin),
                           stack_or_none(drain, shared.last_stack), shared.last_stack_ns,
                           thread->blocked};
        if (live.root)
            live.root =
                journal_stack(drain->journal, live.root, 0,
                              team_marker(shared.team, shared_thread(drain, shared.team.leader)));
        g_array_append_val(live_threads, live);
    }
}

guint32 drain_thread_id(Drain *drain, Ref ref)
{
    find_new_threads(drain);
    const KnownThread *thread = g_hash_table_lookup(drain->threads_by_ref, GUINT_TO_POINTER(ref));
    return thread ? thread->record.id : drain_first_thread(drain);
}

BlockedLog *drain_blocked_log(Drain *drain, Ref ref)
{
    find_new_threads(drain);
    KnownThread *thread = g_hash_table_lookup(drain->threads_by_ref, GUINT_TO_POINTER(ref));
    if (thread && !thread->blocked)
        thread->blocked = g_new0(BlockedLog, 1);
    return thread ? thread->blocked : NULL;
}

guint32 drain_first_thread(const Drain *drain)
{
    return drain->threads->len ? ((const KnownThread *)drain->threads->pdata[0])->record.id : 0;
}

void drain_finish(Drain *drain, guint64 end_ns)
{
    annotations_finish(drain, end_ns);
    if (drain->settings->checks)
        defects_finish(drain);
    crashes_finish(drain, end_ns);
    store_tallies(drain, end_ns, TRUE);
    mpi_finish(drain);
    for (guint i = 0; i < drain->threads->len; i++)
        if (!((KnownThread *)drain->threads->pdata[i])->ended)
            end_thread(drain, drain->threads->pdata[i], end_ns);
    g_hash_table_unref(drain->stack_ids);
    g_hash_table_unref(drain->label_ids);
    g_array_unref(drain->placements);
    g_ptr_array_unref(drain->threads);
    g_hash_table_unref(drain->threads_by_ref);
    g_hash_table_unref(drain->counters);
    g_array_unref(drain->tallies);
    g_hash_table_unref(drain->counters_by_ref);
    g_array_unref(drain->samples.refs);
    g_array_unref(drain->mappings.refs);
    g_free(drain);
}
