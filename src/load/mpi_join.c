/* Joins the parts of one world, and finds how long each sampled call waited, and for whom. */
#include "load/mpi_waits.h"

/* By which an effect may seem to come before its cause: on one host, and between two. */
#define CLOCK_SLACK_NS 2e3
#define HOSTS_SLACK_NS 50e3
/* Chances this close count as one, which bounds the arrivals that each member looks at. */
#define SAME_CHANCE 0.9

static int by_operation(gconstpointer left, gconstpointer right)
{
    const MpiPart *a = (*(Party *const *)left)->part, *b = (*(Party *const *)right)->part;
    ORDER_BY(a, b, key);
    ORDER_BY(a, b, kind);
    ORDER_BY(b, a, is_root);
    return COMPARE(a->image->mpi.rank, b->image->mpi.rank);
}

static gboolean fits_together(JoinedOperation operation)
{
    const MpiPart *first = operation.parties[0]->part,
                  *last = operation.parties[operation.count - 1]->part;
    if (first->kind == PART_SEND)
        return operation.count == 2 && last->kind == PART_RECEIVE &&
               (first->bytes == last->bytes || MAX(first->bytes, last->bytes) == NOT_MEASURED);
    return first->kind != PART_RECEIVE && first->kind == last->kind && operation.count > 1 &&
           operation.count <= first->members && first->members == last->members &&
           (first->kind == PART_ALL || first->is_root);
}

GArray *operations_join(GPtrArray *parties)
{
    GArray *operations = g_array_new(FALSE, FALSE, sizeof(JoinedOperation));
    g_ptr_array_sort(parties, by_operation);
    Party **all = (Party **)parties->pdata;
    for (guint first = 0, end = 0; first < parties->len; first = end) {
        while (end < parties->len && all[end]->part->key == all[first]->part->key)
            end++;
        JoinedOperation operation = {all + first, end - first};
        if (fits_together(operation))
            g_array_append_val(operations, operation);
    }
    return operations;
}

static Arrival posting_of(const Party *party)
{
    return (Arrival){party, common_time(party, party->part->posted_ns), party->part->chance};
}

static gboolean ends_before(const Party *party, Arrival arrival)
{
    double slack = party->host == arrival.party->host ? CLOCK_SLACK_NS : HOSTS_SLACK_NS;
    return party->part->stack && common_time(party, party->part->to_ns) + slack < arrival.time;
}

static void need_one(Party *party, Arrival arrival, GArray *arrivals)
{
    party->chance = MIN(party->part->chance, arrival.chance);
    party->first_need = arrivals->len;
    party->needs = 1;
    g_array_append_val(arrivals, arrival);
}

static void join_message(Party *send, Party *receive, GArray *arrivals)
{
    /* Wildcards and threads can take messages in another order than they were numbered in. */
    if (ends_before(receive, posting_of(send)))
        return;
    need_one(receive, posting_of(send), arrivals);
    /* Not its later MPI_Wait: the receiver may take the message in any call before that. */
    need_one(send, posting_of(receive), arrivals);
}

static int likeliest_first(gconstpointer left, gconstpointer right)
{
    const Arrival *a = left, *b = right;
    ORDER_BY(b, a, chance);
    return COMPARE(b->time, a->time);
}

/*
 * Appends the arrivals that are later than all likelier ones: no other can be the last that is
 * seen. Returns the chance that two of the parties are kept.
 */
static double add_latest(JoinedOperation operation, GArray *arrivals)
{
    g_autoptr(GArray) all = g_array_sized_new(FALSE, FALSE, sizeof(Arrival), operation.count);
    for (guint i = 0; i < operation.count; i++) {
        Arrival arrival = posting_of(operation.parties[i]);
        g_array_append_val(all, arrival);
    }
    g_array_sort(all, likeliest_first);
    g_array_append_vals(arrivals, all->data, 1);
    foreach_value(const Arrival, arrival, all) {
        Arrival *last = &g_array_index(arrivals, Arrival, arrivals->len - 1);
        if (arrival->time > last->time && arrival->chance >= SAME_CHANCE * last->chance)
            *last = (Arrival){arrival->party, arrival->time, last->chance};
        else if (arrival->time > last->time)
            g_array_append_val(arrivals, *arrival);
    }
    return g_array_index(all, Arrival, 1).chance;
}

static void join_collective(JoinedOperation operation, GArray *arrivals)
{
    guint first = arrivals->len;
    double chance = add_latest(operation, arrivals);
    guint count = arrivals->len - first;
    for (guint i = 0; i < operation.count; i++) {
        Party *party = operation.parties[i];
        if (i && party->part->kind != PART_ALL) {
            need_one(party, posting_of(operation.parties[0]), arrivals);
            continue;
        }
        party->chance = MIN(party->part->chance, chance);
        party->first_need = first;
        party->needs = count;
    }
}

static int by_call(gconstpointer left, gconstpointer right)
{
    const MpiPart *a = (*(Party *const *)left)->part, *b = (*(Party *const *)right)->part;
    ORDER_BY(a, b, thread);
    ORDER_BY(a, b, from_ns);
    return COMPARE(a->to_ns, b->to_ns);
}

typedef struct {
    Arrival arrival; /* first, for likeliest_first() */
    const Party *own;
} Need;

/*
 * All parts draw one number, so a rarer arrival is seen only along with the likelier ones. What
 * each adds to the wait is scaled by its own chance, which makes the sum right on average.
 */
static void add_up_wait(SampledCall *call, GArray *needs)
{
    g_array_sort(needs, likeliest_first);
    foreach_value(const Need, need, needs) {
        double wait = MIN(need->arrival.time + need->own->ahead, call->to) - call->from;
        if (wait <= call->wait)
            continue;
        call->stands_for += (wait - call->wait) / need->arrival.chance;
        call->wait = wait;
        call->last = need->arrival;
        call->own = need->own;
    }
}

static SampledCall sample_call(const Profile *profile, Party **parties, guint count,
                               const GArray *arrivals, GArray *needs)
{
    const MpiPart *part = parties[0]->part;
    SampledCall call = {.own = parties[0],
                        .from = MAX(part->from_ns, (double)profile->from_ns),
                        .to = MIN(part->to_ns, (double)profile->to_ns),
                        .seen = MIN((double)count / part->operations, 1)};
    g_array_set_size(needs, 0);
    for (guint i = 0; i < count; i++) {
        const Party *own = parties[i];
        call.chance = MAX(call.chance, own->chance);
        for (guint k = 0; k < own->needs; k++) {
            Need need = {g_array_index(arrivals, Arrival, own->first_need + k), own};
            need.arrival.chance = MIN(need.arrival.chance, own->chance);
            /* A call that returned first did not need it, as a buffered send does not. */
            if (need.arrival.party != own && !ends_before(own, need.arrival))
                g_array_append_val(needs, need);
        }
    }
    add_up_wait(&call, needs);
    return call;
}

void operations_find_calls(const Profile *profile, const GArray *operations, GArray *calls)
{
    g_autoptr(GArray) arrivals = g_array_new(FALSE, FALSE, sizeof(Arrival));
    g_autoptr(GPtrArray) completed = g_ptr_array_new();
    foreach_value(const JoinedOperation, operation, operations) {
        if (operation->parties[0]->part->kind == PART_SEND)
            join_message(operation->parties[0], operation->parties[1], arrivals);
        else
            join_collective(*operation, arrivals);
        for (guint i = 0; i < operation->count; i++)
            if (operation->parties[i]->chance > 0 && operation->parties[i]->part->stack)
                g_ptr_array_add(completed, operation->parties[i]);
    }
    g_ptr_array_sort(completed, by_call);
    Party **all = (Party **)completed->pdata;
    g_autoptr(GArray) needs = g_array_new(FALSE, FALSE, sizeof(Need));
    for (guint first = 0, end = 0; first < completed->len; first = end) {
        while (end < completed->len && by_call(all + first, all + end) == 0)
            end++;
        SampledCall call = sample_call(profile, all + first, end - first, arrivals, needs);
        if (call.from < call.to)
            g_array_append_val(calls, call);
    }
}
