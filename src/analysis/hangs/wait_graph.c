/*
 * Whatever is in doubt is free, so what stays bound can never go on. The main doubt is that MPI
 * does not tell which of a call's operations have completed: a Waitall needs all of those that
 * cannot have, and where none is known to be such, it is free as soon as any one is.
 */
#include "analysis/hangs/wait_graph.h"

#include "base/containers.h"

/* 20 MB/s. Data that is known to be on its way may take this long. */
#define SLOWEST_NS_PER_BYTE 50.0
/* 1 GB/s, for data of which there is no sign, but which a buffered send may hold. */
#define BUFFERED_NS_PER_BYTE 1.0

/* No member leaves these before the last has arrived. */
#define NEEDS_EVERYONE \
    "^MPI_I?(barrier|allreduce|allgather|alltoall|reduce_scatter_block|comm_split|comm_dup)$"

/* A message by its envelope, with NO_RANK and ANY_TAG as wildcards; or a collective by its number.
 */
typedef struct {
    guint64 kind, communicator;
    gint64 source, destination, tag;
} Envelope;

typedef struct {
    guint64 collectives;
    WaitNode *rank;
    WaitNode *up_to[2]; /* this member and those before it, by `needs_all` */
} Member;

/* The ranks that are at one collective. */
typedef struct {
    guint count;
    WaitNode *first, *other; /* that wait in it, by different calls or roots */
} Meeting;

typedef struct {
    const World *world;
    WaitGraph *graph;
    GHashTable *messages; /* Envelope -> the WaitNode of an operation */
    GHashTable *meetings; /* Envelope -> Meeting */
    GHashTable *members;  /* id of a communicator -> its Members, the furthest behind first */
    GHashTable *receives; /* (receiver, sender) -> how many are open */
    GHashTable *unknown;  /* the set of WorldRank that have operations that are not known */
    GRegex *needs_everyone;
} Builder;

static guint hash_envelope(gconstpointer data)
{
    const Envelope *key = data;
    guint64 ends = ((guint64)key->source << 32) + (guint64)key->destination;
    return wide_hash(GSIZE_TO_POINTER(ends)) ^
           wide_hash(GSIZE_TO_POINTER(key->communicator + 4 * (guint64)key->tag + key->kind));
}

static gboolean same_envelope(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Envelope)) == 0;
}

static void file_under(GHashTable *table, Envelope key, gpointer value)
{
    Envelope *copy = g_new(Envelope, 1);
    *copy = key;
    g_hash_table_insert(table, copy, value);
}

static void free_node(gpointer data)
{
    g_ptr_array_unref(((WaitNode *)data)->needs);
    g_ptr_array_unref(((WaitNode *)data)->needed_by);
    g_free(data);
}

static WaitNode *add_node(Builder *builder, WaitNode fields)
{
    WaitNode *node = APPEND_NEW(WaitNode, builder->graph->nodes);
    *node = fields;
    node->needs = g_ptr_array_new();
    node->needed_by = g_ptr_array_new();
    return node;
}

static void add_need(WaitNode *node, WaitNode *needed)
{
    g_ptr_array_add(node->needs, needed);
    g_ptr_array_add(needed->needed_by, node);
}

static WaitNode *node_of(const Builder *builder, gint64 rank)
{
    return rank >= 0 && rank < builder->world->ranks->len ? builder->graph->nodes->pdata[rank]
                                                          : NULL;
}

static gboolean has_lasted(const Builder *builder, guint64 since_ns, double more_ns)
{
    return (double)since_ns + STANDSTILL_NS + more_ns <= (double)builder->world->moment_ns;
}

/* A send has four: with and without its source and its tag. */
static Envelope envelope_of(const WaitNode *node, OperationKind filed_as, guint wildcards)
{
    const MpiOperation *operation = node->operation;
    gint64 own = node->rank->image->mpi.rank;
    if (operation->kind == OPERATION_COLLECTIVE)
        return (Envelope){operation->kind, operation->communicator, .tag = operation->number};
    if (operation->kind == OPERATION_RECEIVE)
        return (Envelope){filed_as, operation->communicator, operation->peer, own, operation->tag};
    return (Envelope){filed_as, operation->communicator, wildcards & 1 ? NO_RANK : own,
                      operation->peer, wildcards & 2 ? ANY_TAG : operation->tag};
}

static guint envelope_count(const WaitNode *node)
{
    return node->operation->kind == OPERATION_SEND ? 4 : 1;
}

static gboolean are_alike(const WaitNode *a, const WaitNode *b)
{
    const MpiOperation *left = a->operation, *right = b->operation;
    const MpiCommunicator *communicator = mpi_communicator(a->rank->image, left->communicator);
    return left->call == right->call &&
           (left->peer == right->peer || left->peer == NO_RANK || right->peer == NO_RANK ||
            !communicator || communicator->is_inter);
}

static void join_meeting(Builder *builder, WaitNode *node)
{
    Envelope key = envelope_of(node, OPERATION_COLLECTIVE, 0);
    Meeting *meeting = g_hash_table_lookup(builder->meetings, &key);
    if (!meeting)
        file_under(builder->meetings, key, meeting = g_new0(Meeting, 1));
    meeting->count++;
    if (!node->call || node->rank->stance != STANCE_WAITING)
        return;
    if (!meeting->first)
        meeting->first = node;
    else if (!meeting->other && !are_alike(meeting->first, node))
        meeting->other = node;
}

static WaitNode *add_operation(Builder *builder, const WorldRank *rank, const MpiCall *call,
                               const MpiOperation *operation)
{
    WaitNode *node = add_node(builder, (WaitNode){rank, call, .operation = operation});
    if (operation->kind == OPERATION_COLLECTIVE)
        join_meeting(builder, node);
    else if (operation->kind == OPERATION_OTHER)
        g_hash_table_add(builder->unknown, (gpointer)rank);
    else
        for (guint i = 0; i < envelope_count(node); i++)
            file_under(builder->messages, envelope_of(node, operation->kind, i), node);
    return node;
}

/* MPI_Finalize is numbered as a collective on the world, but stands in for no other. */
static guint64 collectives_begun(const WorldRank *rank, const MpiCommunicator *communicator)
{
    if (rank->stance == STANCE_FINISHED)
        foreach_value(const MpiCall, call, rank->image->mpi_state->calls)
            foreach_value(const MpiOperation, operation, call->operations)
                if (operation->communicator == communicator->id && operation->number)
                    return operation->number - 1;
    return communicator->collectives;
}

static void add_memberships(Builder *builder, WaitNode *rank)
{
    g_autoptr(GList) known = g_hash_table_get_values(rank->rank->image->mpi_state->communicators);
    for (const GList *link = known; link; link = link->next) {
        const MpiCommunicator *communicator = link->data;
        gpointer id = GSIZE_TO_POINTER(communicator->id);
        GArray *members = g_hash_table_lookup(builder->members, id);
        if (!members)
            g_hash_table_insert(builder->members, id,
                                members = g_array_new(FALSE, FALSE, sizeof(Member)));
        Member member = {collectives_begun(rank->rank, communicator), rank, {0}};
        g_array_append_val(members, member);
    }
}

/* A call's node is followed by those of its operations. */
static void add_rank(Builder *builder, WaitNode *node)
{
    const WorldRank *rank = node->rank;
    node->is_free = rank->stance < STANCE_WAITING || rank->has_active_thread ||
                    !has_lasted(builder, rank->since_ns, 0);
    const MpiState *state = rank->image ? rank->image->mpi_state : NULL;
    if (!state)
        return;
    add_memberships(builder, node);
    if (state->is_pending_partial)
        g_hash_table_add(builder->unknown, (gpointer)rank);
    foreach_value(const MpiOperation, operation, state->pending)
        add_operation(builder, rank, NULL, operation);
    if (rank->stance == STANCE_FINISHED)
        return;
    foreach_value(const MpiCall, call, state->calls) {
        WaitNode *waiter = add_node(builder, (WaitNode){rank, .call = call});
        if (rank->stance == STANCE_WAITING)
            add_need(node, waiter);
        if (call->is_partial)
            g_hash_table_add(builder->unknown, (gpointer)rank);
        foreach_value(const MpiOperation, operation, call->operations)
            add_operation(builder, rank, call, operation);
    }
}

static int furthest_behind_first(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const Member *)a)->collectives, ((const Member *)b)->collectives);
}

/* The sets of one communicator are built on each other, so that all of them cost one pass. */
static WaitNode *first_members(Builder *builder, GArray *members, guint count, gboolean needs_all)
{
    Member *all = (Member *)members->data;
    guint built = count;
    while (built && !all[built - 1].up_to[needs_all])
        built--;
    for (; built < count; built++) {
        WaitNode *set = add_node(builder, (WaitNode){.needs_all = needs_all});
        if (built)
            add_need(set, all[built - 1].up_to[needs_all]);
        add_need(set, all[built].rank);
        all[built].up_to[needs_all] = set;
    }
    return all[count - 1].up_to[needs_all];
}

static guint count_behind(const GArray *members, guint64 number)
{
    guint low = 0, high = members->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(members, Member, middle).collectives < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* NULL if the communicator is not known. `is_whole` says whether all its members are. */
static GArray *members_of(const Builder *builder, const WaitNode *node, gboolean *is_whole)
{
    guint64 id = node->operation->communicator;
    const MpiCommunicator *communicator = mpi_communicator(node->rank->image, id);
    GArray *members =
        communicator ? g_hash_table_lookup(builder->members, GSIZE_TO_POINTER(id)) : NULL;
    *is_whole = members && members->len == communicator->members;
    return members;
}

/* These two return whether the operation is sure not to have completed. */
static gboolean link_collective(Builder *builder, WaitNode *node)
{
    const MpiOperation *operation = node->operation;
    Envelope key = envelope_of(node, OPERATION_COLLECTIVE, 0);
    const Meeting *meeting = g_hash_table_lookup(builder->meetings, &key);
    gboolean is_whole;
    GArray *members = members_of(builder, node, &is_whole);
    if (members && meeting->other) {
        node->unlike = are_alike(node, meeting->first) ? meeting->other : meeting->first;
        node->is_free = !has_lasted(builder, node->unlike->rank->since_ns, 0);
        return TRUE;
    }
    gboolean needs_all = members &&
                         !mpi_communicator(node->rank->image, operation->communicator)->is_inter &&
                         g_regex_match(builder->needs_everyone, operation->call, 0, NULL);
    guint behind = members ? count_behind(members, operation->number) : 0;
    if (behind) {
        add_need(node, first_members(builder, members, behind, needs_all));
        node->is_free = !needs_all && !is_whole;
        return needs_all;
    }
    node->was_passed = needs_all && is_whole && meeting->count < members->len &&
                       has_lasted(builder, node->rank->since_ns,
                                  SLOWEST_NS_PER_BYTE * (double)operation->bytes * members->len);
    if (node->was_passed)
        add_need(node, first_members(builder, members, members->len, FALSE));
    node->is_matched = is_whole && !node->was_passed;
    node->is_free = !node->was_passed;
    return FALSE;
}

static const WaitNode *match_of(const Builder *builder, const WaitNode *node)
{
    OperationKind other =
        node->operation->kind == OPERATION_SEND ? OPERATION_RECEIVE : OPERATION_SEND;
    const WaitNode *match = NULL;
    for (guint i = 0; !match && i < envelope_count(node); i++) {
        Envelope key = envelope_of(node, other, i);
        match = g_hash_table_lookup(builder->messages, &key);
    }
    return match;
}

static gboolean link_message(Builder *builder, WaitNode *node)
{
    const MpiOperation *operation = node->operation;
    const WaitNode *match = match_of(builder, node);
    if (match) {
        /* It moves only while the other side is in MPI too. */
        guint64 bytes = (operation->kind == OPERATION_SEND ? node : match)->operation->bytes;
        add_need(node, node_of(builder, match->rank->image->mpi.rank));
        node->is_free = !has_lasted(builder, MAX(node->rank->since_ns, match->rank->since_ns),
                                    SLOWEST_NS_PER_BYTE * (double)bytes);
        return FALSE;
    }
    gboolean is_receive = operation->kind == OPERATION_RECEIVE, is_whole;
    GArray *members = members_of(builder, node, &is_whole);
    WaitNode *peer = node_of(builder, operation->peer);
    if (peer)
        add_need(node, peer);
    else if (members && is_receive && operation->peer == NO_RANK)
        add_need(node, first_members(builder, members, members->len, FALSE));
    node->is_free = !node->needs->len || !members ||
                    (peer ? g_hash_table_contains(builder->unknown, peer->rank)
                          : !is_whole || g_hash_table_size(builder->unknown)) ||
                    (is_receive && !has_lasted(builder, node->rank->since_ns,
                                               BUFFERED_NS_PER_BYTE * (double)operation->bytes));
    /* If as many receives from that peer lack a message as are open, each of them does. */
    gint64 own = node->rank->image->mpi.rank;
    return is_receive && peer &&
           receives_unmet(builder->graph->counts, own, operation->peer) ==
               lookup_uint(builder->receives, pair_key(own, operation->peer));
}

/* How likely an operation is to be what holds up its call: a small send is over at once. */
static int suspicion(const WaitNode *node)
{
    return node->is_matched ? 0 : node->operation->kind == OPERATION_SEND ? 1 : 2;
}

static int most_suspect_first(gconstpointer a, gconstpointer b)
{
    return suspicion(*(WaitNode *const *)b) - suspicion(*(WaitNode *const *)a);
}

static void link_call(Builder *builder, guint index)
{
    WaitNode *waiter = builder->graph->nodes->pdata[index];
    const MpiCall *call = waiter->call;
    g_autoptr(GPtrArray) all = g_ptr_array_new(), sure = g_ptr_array_new();
    guint matched = 0;
    for (guint i = 0; i < call->operations->len; i++) {
        WaitNode *node = ptr_array_append(all, builder->graph->nodes->pdata[index + 1 + i]);
        if (node->operation->kind == OPERATION_OTHER)
            node->is_free = TRUE;
        else if (node->operation->kind == OPERATION_COLLECTIVE ? link_collective(builder, node)
                                                               : link_message(builder, node))
            g_ptr_array_add(sure, node);
        matched += node->is_matched;
    }
    foreach(WaitNode, node, all)
        node->is_free |= matched == all->len || (node->is_matched && call->needs_only_one);
    waiter->needs_all = sure->len && !call->needs_only_one;
    waiter->is_free = !all->len || call->is_poll || (!waiter->needs_all && call->is_partial);
    g_ptr_array_sort(all, most_suspect_first);
    foreach(WaitNode, node, waiter->needs_all ? sure : all)
        add_need(waiter, node);
}

static void find_matches(Builder *builder)
{
    foreach(WaitNode, node, builder->graph->nodes) {
        const MpiOperation *operation = node->operation;
        if (!operation || operation->kind > OPERATION_RECEIVE)
            continue;
        node->is_matched = match_of(builder, node) != NULL;
        if (operation->kind != OPERATION_RECEIVE)
            continue;
        gpointer pair = pair_key(node->rank->image->mpi.rank, operation->peer);
        g_hash_table_insert(builder->receives, pair,
                            GUINT_TO_POINTER(lookup_uint(builder->receives, pair) + 1));
    }
}

static void release(WaitGraph *graph)
{
    g_autoptr(GPtrArray) freed = g_ptr_array_new();
    foreach(WaitNode, node, graph->nodes)
        if (node->is_free)
            g_ptr_array_add(freed, node);
    foreach(const WaitNode, node, freed)
        foreach(WaitNode, waiter, node->needed_by)
            if (!waiter->is_free && (!waiter->needs_all || ++waiter->freed == waiter->needs->len)) {
                waiter->is_free = TRUE;
                g_ptr_array_add(freed, waiter);
            }
}

static void sort_members(G_GNUC_UNUSED gpointer id, gpointer members, G_GNUC_UNUSED gpointer data)
{
    g_array_sort(members, furthest_behind_first);
}

WaitGraph *wait_graph_new(const Profile *profile, const World *world)
{
    WaitGraph *graph = g_new(WaitGraph, 1);
    graph->nodes = g_ptr_array_new_with_free_func(free_node);
    graph->counts = message_counts(profile, world);
    g_autoptr(GHashTable) messages =
        g_hash_table_new_full(hash_envelope, same_envelope, g_free, NULL);
    g_autoptr(GHashTable) meetings =
        g_hash_table_new_full(hash_envelope, same_envelope, g_free, g_free);
    g_autoptr(GHashTable) members =
        g_hash_table_new_full(wide_hash, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) receives = g_hash_table_new(wide_hash, NULL);
    g_autoptr(GHashTable) unknown = g_hash_table_new(NULL, NULL);
    g_autoptr(GRegex) pattern =
        g_regex_new(NEEDS_EVERYONE, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    Builder builder = {world, graph, messages, meetings, members, receives, unknown, pattern};

    foreach_value(const WorldRank, rank, world->ranks)
        add_node(&builder, (WaitNode){.rank = rank});
    for (guint rank = 0; rank < world->ranks->len; rank++)
        add_rank(&builder, graph->nodes->pdata[rank]);
    g_hash_table_foreach(members, sort_members, NULL);
    find_matches(&builder);
    foreach(const WaitNode, node, graph->nodes)
        if (node->call && !node->operation && node->rank->stance == STANCE_WAITING)
            link_call(&builder, node_index);
    release(graph);
    return graph;
}

void wait_graph_free(WaitGraph *graph)
{
    g_ptr_array_unref(graph->nodes);
    g_hash_table_unref(graph->counts);
    g_free(graph);
}
