/*
 * Bytes are counted where they are sent, but the time may be in a Recv, a Waitall or a fence. Such
 * a call's time goes to the messages that are sent nearest to it in the call tree of all ranks.
 */
#include "analysis/measures/message_costs.h"

#include "base/containers.h"

#define LEAST_MEDIUM (4 << 10)
#define LEAST_LARGE (128 << 10)
#define ANY_SIZE MESSAGE_SIZE_COUNT
/* A message's latency takes about as long as this many bytes. */
#define LATENCY_BYTES LEAST_MEDIUM

/* Calls that can be about the same messages. A blocking collective's family is its name. */
static const char requests[] = "requests", windows[] = "windows";

/* One stack's calls with messages of one size, or else all of a family below one node. */
typedef struct {
    guint32 stack;
    MessageSize size;
    const char *family;
    double calls, messages, bytes, time, wait, unsure;
    double fetched; /* by a get, which hands nothing over; rounded down */
    double weight;  /* of the messages that share a node's time */
    guint32 slowest_stack;
    double slowest_time;
} Tally;

static guint hash_tally(gconstpointer data)
{
    const Tally *tally = data;
    return tally->stack * (ANY_SIZE + 1) + tally->size + wide_hash(tally->family);
}

static gboolean same_tally(gconstpointer left, gconstpointer right)
{
    const Tally *a = left, *b = right;
    return a->stack == b->stack && a->size == b->size && a->family == b->family;
}

static Tally *find_tally(GHashTable *table, guint32 stack, MessageSize size, const char *family)
{
    return g_hash_table_lookup(table, &(Tally){.stack = stack, .size = size, .family = family});
}

static Tally *tally_of(GHashTable *table, guint32 stack, MessageSize size, const char *family)
{
    Tally *tally = find_tally(table, stack, size, family);
    if (!tally) {
        *(tally = g_new(Tally, 1)) = (Tally){.stack = stack, .size = size, .family = family};
        g_hash_table_add(table, tally);
    }
    return tally;
}

static const Frame *call_of(const Profile *profile, guint32 stack)
{
    return profile_leaf(profile, stack)->frames;
}

static const char *family_of(const Frame *call)
{
    return frame_is(call, TRAIT_MPI_ONE_SIDED)    ? windows
           : frame_is(call, TRAIT_MPI_REQUEST)    ? requests
           : frame_is(call, TRAIT_MPI_COLLECTIVE) ? call->mpi_call
                                                  : NULL;
}

/* By set of labels, for the caller to free. 0 bytes is also what a call without any is given. */
static MessageSize *sizes_of(const Profile *profile)
{
    MessageSize *sizes = g_new(MessageSize, profile->label_sets->len);
    for (guint32 labels = 0; labels < profile->label_sets->len; labels++) {
        guint64 bytes = profile_label_number(profile, labels, LABEL_SIZE);
        sizes[labels] = !bytes || bytes == NOT_MEASURED ? ANY_SIZE
                        : bytes < LEAST_MEDIUM          ? MESSAGES_SMALL
                        : bytes < LEAST_LARGE           ? MESSAGES_MEDIUM
                                                        : MESSAGES_LARGE;
    }
    return sizes;
}

static void add_total(MessageCosts *costs, MetricId id, const Frame *call, guint64 value)
{
    costs->time += id == METRIC_MPI_TIME ? value : 0;
    costs->wait += id == METRIC_MPI_WAIT ? value : 0;
    costs->polling += id == METRIC_MPI_TIME && frame_is(call, TRAIT_MPI_POLL) ? value : 0;
    costs->polls += id == METRIC_MPI_CALLS && frame_is(call, TRAIT_MPI_POLL) ? value : 0;
}

static void gather_calls(MessageCosts *costs, Query *query, GHashTable *calls)
{
    static const MetricId ids[] = {METRIC_MPI_CALLS, METRIC_MPI_MESSAGES, METRIC_MPI_BYTES,
                                   METRIC_MPI_TIME, METRIC_MPI_WAIT};
    g_autofree MessageSize *sizes = sizes_of(query->profile);
    for (guint i = 0; i < G_N_ELEMENTS(ids); i++) {
        g_autoptr(GPtrArray) samples = query_samples(query, query_metric(query, ids[i]));
        foreach(const Sample, sample, samples) {
            const Frame *call = sample->stack ? call_of(query->profile, sample->stack) : NULL;
            if (!call || frame_is(call, TRAIT_MPI_SETUP))
                continue;
            add_total(costs, ids[i], call, sample->value);
            if (!family_of(call))
                continue;
            MessageSize size =
                frame_is(call, TRAIT_MPI_BARRIER) ? MESSAGES_SMALL : sizes[sample->labels];
            Tally *tally = tally_of(calls, sample->stack, size, family_of(call));
            double *sums[] = {&tally->calls, &tally->messages, &tally->bytes, &tally->time,
                              &tally->wait};
            *sums[i] += sample->value;
            if (ids[i] == METRIC_MPI_CALLS && tally->family == windows && size != ANY_SIZE)
                tally->fetched += (double)sample->value *
                                  profile_label_number(query->profile, sample->labels, LABEL_SIZE);
        }
    }
}

static double weight_of_messages(const Tally *call)
{
    return call->messages * LATENCY_BYTES + call->bytes;
}

static MessageSize size_sent(const Tally *call)
{
    return call->size == ANY_SIZE ? MESSAGES_SMALL : call->size;
}

/* Tells each node above the call, the root included, of its messages. */
static void offer_messages(const Profile *profile, GHashTable *nodes, const Tally *call)
{
    for (guint32 stack = call->stack;; stack = profile_node(profile, stack).parent) {
        tally_of(nodes, stack, size_sent(call), call->family)->weight += weight_of_messages(call);
        tally_of(nodes, stack, ANY_SIZE, call->family)->weight += weight_of_messages(call);
        if (!stack)
            return;
    }
}

static void hand_to_nearest(const Profile *profile, GHashTable *nodes, const Tally *call)
{
    guint32 stack = call->stack;
    Tally *node;
    while (!(node = find_tally(nodes, stack, call->size, call->family)) && stack)
        stack = profile_node(profile, stack).parent;
    if (!node)
        return;
    node->calls += call->calls;
    node->time += call->time;
    node->wait += call->wait;
    node->unsure += call->unsure;
    if (call->time > node->slowest_time) {
        node->slowest_time = call->time;
        node->slowest_stack = call->stack;
    }
}

static void take_share(Tally *call, const Tally *node)
{
    double share = weight_of_messages(call) / node->weight;
    call->calls += share * node->calls;
    call->time += share * node->time;
    call->wait += share * node->wait;
    call->unsure += share * node->unsure;
    if (share * node->slowest_time > call->slowest_time) {
        call->slowest_time = share * node->slowest_time;
        call->slowest_stack = node->slowest_stack;
    }
}

static MessageSource source_of(const Profile *profile, GHashTable *nodes, Tally call)
{
    call.slowest_stack = call.stack;
    call.slowest_time = call.time;
    for (guint32 stack = call.stack;; stack = profile_node(profile, stack).parent) {
        take_share(&call, find_tally(nodes, stack, size_sent(&call), call.family));
        take_share(&call, find_tally(nodes, stack, ANY_SIZE, call.family));
        if (!stack)
            break;
    }
    /* Those who only receive in a broadcast have their part in it too. */
    double count = call.family == requests || call.family == windows
                       ? call.messages
                       : MAX(call.calls, call.messages);
    MessagePattern pattern = call.family == windows ? PATTERN_ONE_SIDED
                             : frame_is(call_of(profile, call.stack), TRAIT_MPI_COLLECTIVE)
                                 ? PATTERN_COLLECTIVE
                                 : PATTERN_POINT_TO_POINT;
    MessageCost cost = {count,       call.bytes * count / call.messages,
                        call.time,   call.time - call.wait,
                        call.unsure, call.fetched > 0};
    return (MessageSource){call.stack, size_sent(&call),   pattern,
                           cost,       call.slowest_stack, call.slowest_time};
}

static int by_stack(gconstpointer left, gconstpointer right)
{
    const Tally *a = left, *b = right;
    return a->stack != b->stack ? COMPARE(a->stack, b->stack) : COMPARE(a->size, b->size);
}

MessageCosts *message_costs_new(Query *query)
{
    const Profile *profile = query->profile;
    const Metric *time = query_metric(query, METRIC_MPI_TIME);
    if (!time->samples->len || query_unmeasured(query, time))
        return NULL;
    MessageCosts *costs = g_new0(MessageCosts, 1);
    costs->sources = g_array_new(FALSE, FALSE, sizeof(MessageSource));
    costs->knows_waits = !query_unmeasured(query, query_metric(query, METRIC_MPI_WAIT));
    g_autoptr(GHashTable) calls = g_hash_table_new_full(hash_tally, same_tally, g_free, NULL);
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(hash_tally, same_tally, g_free, NULL);
    gather_calls(costs, query, calls);
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_keys(calls), by_stack);
    for (GList *link = all; link; link = link->next) {
        Tally *tally = link->data;
        const Frame *call = call_of(profile, tally->stack);
        tally->wait = MIN(tally->wait, tally->time);
        if (!costs->knows_waits || tally->family == windows || frame_is(call, TRAIT_MPI_POLL))
            tally->unsure = tally->time - tally->wait;
        tally->fetched = tally->messages ? 0 : tally->fetched;
        tally->bytes += tally->fetched;
        if (frame_is(call, TRAIT_MPI_BARRIER) || tally->fetched)
            tally->messages = tally->calls;
        if (tally->messages)
            offer_messages(profile, nodes, tally);
    }
    for (GList *link = all; link; link = link->next)
        if (!((const Tally *)link->data)->messages)
            hand_to_nearest(profile, nodes, link->data);
    for (GList *link = all; link; link = link->next) {
        const Tally *tally = link->data;
        if (!tally->messages)
            continue;
        MessageSource source = source_of(profile, nodes, *tally);
        g_array_append_val(costs->sources, source);
    }
    return costs;
}

void message_costs_free(MessageCosts *costs)
{
    g_array_unref(costs->sources);
    g_free(costs);
}

void message_cost_add(MessageCost *sum, MessageCost more)
{
    sum->count += more.count;
    sum->bytes += more.bytes;
    sum->time += more.time;
    sum->transfer += more.transfer;
    sum->unsure += more.unsure;
    sum->is_rounded |= more.is_rounded;
}
