#include "analysis/measures/mpi_account.h"

#include "analysis/measures/places.h"
#include "base/containers.h"
#include "base/ranges.h"

const MetricId mpi_figure_metrics[MPI_FIGURE_COUNT] = {
    [MPI_FIGURE_TIME] = METRIC_MPI_TIME,   [MPI_FIGURE_WAIT] = METRIC_MPI_WAIT,
    [MPI_FIGURE_CALLS] = METRIC_MPI_CALLS, [MPI_FIGURE_MESSAGES] = METRIC_MPI_MESSAGES,
    [MPI_FIGURE_BYTES] = METRIC_MPI_BYTES,
};

static const Image *image_of(const Profile *profile, const Sample *sample)
{
    return ((const Thread *)profile->threads->pdata[sample->thread])->image;
}

/* A program that no launcher started is the only rank of its world. */
static guint32 rank_of(const Image *image)
{
    return image->mpi.size ? image->mpi.rank : MAX(image->process->rank, 0);
}

guint32 mpi_size_class(const Profile *profile, const Sample *sample)
{
    guint64 size = profile_label_number(profile, sample->labels, LABEL_SIZE);
    return size > G_MAXINT64 ? MPI_NO_ROW : size ? g_bit_storage(size) : 0;
}

gboolean mpi_pair_of(const Profile *profile, const Sample *sample, MpiPair *pair)
{
    const Image *image = image_of(profile, sample);
    guint64 peer = profile_label_number(profile, sample->labels, LABEL_PEER);
    *pair = (MpiPair){.from = rank_of(image), .to = peer};
    return peer < image->mpi.size && pair->from < image->mpi.size;
}

static GPtrArray *samples_of(Query *query, MetricId id)
{
    const Metric *metric = query_metric(query, id);
    return query_unmeasured(query, metric) ? g_ptr_array_new() : query_samples(query, metric);
}

static void find_ranks(MpiAccount *account)
{
    guint images = 0;
    foreach(const Process, process, account->query->processes)
        foreach(const Image, image, process->images) {
            if (!image->mpi.is_started)
                continue;
            images++;
            ranges_add(account->ranks, rank_of(image));
            account->world_size = MAX(account->world_size, image->mpi.size);
            account->library = account->library ? account->library : image->mpi.library;
        }
    account->rank_count = ranges_count(account->ranks);
    account->has_many_worlds = images > account->rank_count;
}

static const Frame *own_frame_of(Query *query, MetricId id, guint32 stack)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    CallPath path = path_of(query, query_metric(query, id), stack, frames);
    return own_frame(&path);
}

/* What each rank has of each row. */
typedef struct {
    gpointer row;
    guint32 rank;
    guint64 value;
} RankPart;

static guint hash_part(gconstpointer part)
{
    return wide_hash(((const RankPart *)part)->row) + ((const RankPart *)part)->rank;
}

static gboolean same_part(gconstpointer left, gconstpointer right)
{
    const RankPart *a = left, *b = right;
    return a->row == b->row && a->rank == b->rank;
}

/* The set's item that equals `wanted`; if there is none, a copy that is also added to `all`. */
static gpointer find_or_add(GHashTable *set, GPtrArray *all, gconstpointer wanted, gsize size)
{
    gpointer item = g_hash_table_lookup(set, wanted);
    if (!item)
        g_hash_table_add(set, item = ptr_array_append(all, memcpy(g_malloc(size), wanted, size)));
    return item;
}

typedef struct {
    GHashTable *set;
    GPtrArray *all;
} RankParts;

static RankParts rank_parts_new(void)
{
    return (RankParts){g_hash_table_new(hash_part, same_part),
                       g_ptr_array_new_with_free_func(g_free)};
}

static void rank_parts_clear(RankParts *parts)
{
    g_hash_table_unref(parts->set);
    g_ptr_array_unref(parts->all);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RankParts, rank_parts_clear)

static void rank_parts_add(RankParts *parts, gpointer row, guint32 rank, guint64 value)
{
    RankPart wanted = {row, rank, 0};
    ((RankPart *)find_or_add(parts->set, parts->all, &wanted, sizeof wanted))->value += value;
}

static guint hash_call(gconstpointer data)
{
    const MpiCallRow *row = data;
    return g_str_hash(row->call) + (row->frame ? row->frame->line : 0);
}

static gboolean same_call(gconstpointer left, gconstpointer right)
{
    const MpiCallRow *a = left, *b = right;
    return g_str_equal(a->call, b->call) &&
           (a->frame == b->frame ||
            (same_function(a->frame, b->frame) && a->frame->file == b->frame->file &&
             a->frame->line == b->frame->line));
}

/* So that the order does not depend on how the files were shared among threads. */
static int by_place(const Frame *a, const Frame *b)
{
    if (!a || !b)
        return COMPARE(!a, !b);
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->line, b->line);
}

static int longest_first(gconstpointer left, gconstpointer right)
{
    const MpiCallRow *a = *(MpiCallRow *const *)left, *b = *(MpiCallRow *const *)right;
    if (a->is_setup != b->is_setup)
        return COMPARE(a->is_setup, b->is_setup);
    int order = COMPARE(b->figures[MPI_FIGURE_TIME], a->figures[MPI_FIGURE_TIME]);
    order = order ? order : strcmp(a->call, b->call);
    return order ? order : by_place(a->frame, b->frame);
}

static void spread_times(const RankParts *times, guint rank_count)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    foreach(const RankPart, part, times->all) {
        MpiCallRow *row = part->row;
        guint count = lookup_uint(counts, row) + 1;
        g_hash_table_insert(counts, row, GUINT_TO_POINTER(count));
        row->least_ns = count == 1 ? part->value : MIN(row->least_ns, part->value);
        if (part->value > row->most_ns ||
            (part->value == row->most_ns && part->rank < row->most_rank)) {
            row->most_ns = part->value;
            row->most_rank = part->rank;
        }
    }
    foreach(const RankPart, part, times->all)
        if (lookup_uint(counts, part->row) < rank_count)
            ((MpiCallRow *)part->row)->least_ns = 0;
}

/* Turns a row for each stack into its index in `rows`. */
static guint32 *index_stacks(const Profile *profile, gpointer const *by_stack,
                             const GPtrArray *rows)
{
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    foreach(void, row, rows)
        g_hash_table_insert(indices, row, GUINT_TO_POINTER(row_index + 1));
    guint32 *index = g_new(guint32, profile->nodes->len);
    for (guint32 stack = 0; stack < profile->nodes->len; stack++)
        index[stack] = by_stack[stack] ? lookup_uint(indices, by_stack[stack]) - 1 : MPI_NO_ROW;
    return index;
}

/* Fills `rows`, and returns the row of each stack. */
static gpointer *sum_calls(const MpiAccount *account, GPtrArray *rows, gboolean by_line)
{
    Query *query = account->query;
    const Profile *profile = query->profile;
    gpointer *by_stack = g_new0(gpointer, profile->nodes->len);
    g_autoptr(GHashTable) known = g_hash_table_new(hash_call, same_call);
    g_auto(RankParts) times = rank_parts_new();
    for (MpiFigure figure = 0; figure < MPI_FIGURE_COUNT; figure++) {
        g_autoptr(GPtrArray) samples = samples_of(query, mpi_figure_metrics[figure]);
        foreach(const Sample, sample, samples) {
            if (!by_stack[sample->stack]) {
                const Frame *leaf = profile_leaf(profile, sample->stack)->frames;
                MpiCallRow wanted = {
                    .call = leaf->name,
                    .frame = by_line ? own_frame_of(query, METRIC_MPI_TIME, sample->stack) : NULL,
                    .is_setup = frame_is(leaf, TRAIT_MPI_SETUP),
                    .most_rank = NO_RANK,
                };
                by_stack[sample->stack] = find_or_add(known, rows, &wanted, sizeof wanted);
            }
            MpiCallRow *row = by_stack[sample->stack];
            row->figures[figure] += sample->value;
            if (figure == MPI_FIGURE_TIME)
                rank_parts_add(&times, row, rank_of(image_of(profile, sample)), sample->value);
        }
    }
    spread_times(&times, account->rank_count);
    g_ptr_array_sort(rows, longest_first);
    return by_stack;
}

static int heaviest_first(gconstpointer left, gconstpointer right)
{
    const MpiPair *a = left, *b = right;
    return a->volume.bytes != b->volume.bytes ? COMPARE(b->volume.bytes, a->volume.bytes)
           : a->volume.messages != b->volume.messages
               ? COMPARE(b->volume.messages, a->volume.messages)
               : COMPARE(id_pair(a->from, a->to), id_pair(b->from, b->to));
}

static void add_volume(MpiVolume *volume, gboolean of_bytes, const Sample *sample)
{
    *(of_bytes ? &volume->bytes : &volume->messages) += sample->value;
}

static void sum_volumes(MpiAccount *account)
{
    const Profile *profile = account->query->profile;
    IdTable indices = {0};
    for (gboolean of_bytes = FALSE; of_bytes <= TRUE; of_bytes++) {
        g_autoptr(GPtrArray) samples =
            samples_of(account->query, of_bytes ? METRIC_MPI_BYTES : METRIC_MPI_MESSAGES);
        foreach(const Sample, sample, samples) {
            guint32 size = mpi_size_class(profile, sample);
            if (size != MPI_NO_ROW)
                add_volume(&account->sizes[size], of_bytes, sample);
            MpiPair pair;
            if (!mpi_pair_of(profile, sample, &pair))
                continue;
            guint32 *index = id_table_at(&indices, id_pair(pair.from, pair.to));
            if (!*index)
                *index = g_array_append_val(account->pairs, pair)->len;
            add_volume(&g_array_index(account->pairs, MpiPair, *index - 1).volume, of_bytes,
                       sample);
        }
    }
    id_table_clear(&indices);
    g_array_sort(account->pairs, heaviest_first);
}

static guint hash_function(gconstpointer delay)
{
    const Frame *frame = ((const MpiDelay *)delay)->frame;
    return frame ? wide_hash(frame->name) : 0;
}

static gboolean same_place(gconstpointer left, gconstpointer right)
{
    const MpiDelay *a = left, *b = right;
    return a->frame == b->frame || same_function(a->frame, b->frame);
}

static int latest_first(gconstpointer left, gconstpointer right)
{
    const MpiDelay *a = *(MpiDelay *const *)left, *b = *(MpiDelay *const *)right;
    return a->delay_ns != b->delay_ns ? COMPARE(b->delay_ns, a->delay_ns)
           : a->rank != b->rank       ? COMPARE(a->rank, b->rank)
                                      : by_place(a->frame, b->frame);
}

static int largest_part_first(gconstpointer left, gconstpointer right)
{
    const RankPart *a = *(RankPart *const *)left, *b = *(RankPart *const *)right;
    return a->value != b->value ? COMPARE(b->value, a->value)
           : a->rank != b->rank
               ? COMPARE(a->rank, b->rank)
               : by_place(((MpiDelay *)a->row)->frame, ((MpiDelay *)b->row)->frame);
}

/* Gives each function its latest rank, and each rank its costliest function. */
static void sum_late_ranks(MpiAccount *account, GPtrArray *parts)
{
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    g_ptr_array_sort(parts, largest_part_first);
    foreach(const RankPart, part, parts) {
        MpiDelay *place = part->row,
                 *rank = g_hash_table_lookup(ranks, GUINT_TO_POINTER(part->rank));
        place->rank = place->rank == NO_RANK ? part->rank : place->rank;
        if (!rank) {
            rank = APPEND_NEW(MpiDelay, account->late_ranks);
            *rank = (MpiDelay){0, part->rank, place->frame};
            g_hash_table_insert(ranks, GUINT_TO_POINTER(part->rank), rank);
        }
        rank->delay_ns += part->value;
    }
    g_ptr_array_sort(account->late_ranks, latest_first);
}

static void sum_delays(MpiAccount *account)
{
    Query *query = account->query;
    const Profile *profile = query->profile;
    g_autofree gpointer *by_stack = g_new0(gpointer, profile->nodes->len);
    g_autofree const Frame **frames = g_new0(const Frame *, profile->nodes->len);
    g_autoptr(GHashTable) known = g_hash_table_new(hash_function, same_place);
    g_autoptr(LineCosts) lines = line_costs_new();
    g_auto(RankParts) parts = rank_parts_new();
    g_autoptr(GPtrArray) samples = samples_of(query, METRIC_MPI_DELAY);
    foreach(const Sample, sample, samples) {
        if (!by_stack[sample->stack]) {
            frames[sample->stack] = own_frame_of(query, METRIC_MPI_DELAY, sample->stack);
            MpiDelay wanted = {0, NO_RANK, frames[sample->stack]};
            by_stack[sample->stack] =
                find_or_add(known, account->late_places, &wanted, sizeof wanted);
        }
        MpiDelay *place = by_stack[sample->stack];
        place->delay_ns += sample->value;
        line_costs_add(lines, frames[sample->stack], sample->value);
        rank_parts_add(&parts, place, rank_of(image_of(profile, sample)), sample->value);
    }
    g_autoptr(GList) costs = g_hash_table_get_values(lines);
    for (const GList *link = costs; link; link = link->next) {
        const FunctionCost *line = link->data;
        MpiDelay *place = g_hash_table_lookup(known, &(MpiDelay){.frame = line->frame});
        const FunctionCost *best = g_hash_table_lookup(lines, place->frame);
        if (line->value > best->value ||
            (line->value == best->value && line->frame->line < best->frame->line))
            place->frame = line->frame;
    }
    sum_late_ranks(account, parts.all);
    g_ptr_array_sort(account->late_places, latest_first);
    account->late_place_of = index_stacks(profile, by_stack, account->late_places);
}

MpiAccount *mpi_account_new(Query *query)
{
    MpiAccount *account = g_new(MpiAccount, 1);
    *account = (MpiAccount){
        .query = query,
        .ranks = ranges_new(),
        .calls = g_ptr_array_new_with_free_func(g_free),
        .lines = g_ptr_array_new_with_free_func(g_free),
        .pairs = g_array_new(FALSE, FALSE, sizeof(MpiPair)),
        .late_ranks = g_ptr_array_new_with_free_func(g_free),
        .late_places = g_ptr_array_new_with_free_func(g_free),
    };
    find_ranks(account);
    g_free(sum_calls(account, account->calls, FALSE));
    g_autofree gpointer *lines = sum_calls(account, account->lines, TRUE);
    account->line_of = index_stacks(query->profile, lines, account->lines);
    sum_volumes(account);
    sum_delays(account);
    return account;
}

void mpi_account_free(MpiAccount *account)
{
    g_array_unref(account->ranks);
    g_ptr_array_unref(account->calls);
    g_ptr_array_unref(account->lines);
    g_array_unref(account->pairs);
    g_ptr_array_unref(account->late_ranks);
    g_ptr_array_unref(account->late_places);
    g_free(account->line_of);
    g_free(account->late_place_of);
    g_free(account);
}
