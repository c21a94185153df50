/* Collectives, which all members number alike; and accesses to windows and files. */
#include "agent/mpi/counting.h"

typedef enum {
    SHARE_NONE,
    SHARE_RECEIVES,
    SHARE_GIVES,
} Share;

static bool is_root(const Call *call)
{
    int root = call_int(call, call->type->peer);
    return call->comm &&
           (call->comm->shared.is_inter ? root == abi.root : root == call->comm->rank);
}

static Share share_in(const Call *call)
{
    const CallType *type = call->type;
    if (!type->type)
        return SHARE_NONE;
    if (!type->peer)
        return type->fetches ? SHARE_RECEIVES : SHARE_GIVES;
    /* On an inter-communicator, the root's group gives a special rank. */
    bool is_in_roots_group = call_int(call, type->peer) < 0;
    if (!call->comm)
        return SHARE_NONE;
    if (type->flow == PART_FROM_ROOT && is_root(call))
        return SHARE_GIVES;
    if (is_in_roots_group)
        return SHARE_NONE;
    return type->flow == PART_FROM_ROOT ? SHARE_RECEIVES : SHARE_GIVES;
}

static void measure(Call *call, Share share, bool may_ask)
{
    const CallType *type = call->type;
    if (share == SHARE_RECEIVES && type->other_type)
        call->labels.size = amount_of(call, type->other_count, type->other_type, may_ask);
    else if (share != SHARE_NONE)
        call->labels.size = amount_contributed(call, may_ask);
    call->exchanges->operation.bytes = call->labels.size;
}

static void begin(Call *call)
{
    Exchange *exchange = call->exchanges;
    exchange_begin(exchange, OPERATION_OTHER, call->id, call->comm);
    if (exchange->operation.communicator) {
        exchange->operation.kind = OPERATION_COLLECTIVE;
        exchange->operation.number = ++call->comm->shared.collectives;
    }
    call->operation_count = !call->type->request;
}

void finalize_before(Call *call)
{
    call->comm = mpi->world;
    begin(call);
}

void collective_before(Call *call)
{
    const CallType *type = call->type;
    Exchange *exchange = call->exchanges;
    begin(call);
    if (type->peer) {
        exchange->is_root = is_root(call);
        exchange->operation.peer = exchange->is_root
                                       ? mpi->shared->rank
                                       : communicators_peer(call->comm, call_int(call, type->peer));
    }
    Share share = share_in(call);
    measure(call, share, false);
    call->is_unsettled = !call->comm || (share != SHARE_NONE && call->labels.size == NO_SIZE);
    if (type->flow && !type->is_persistent)
        parts_draw_collective(call->caller, exchange, type->flow);
}

static void adopt(Call *call)
{
    const CallType *type = call->type;
    if (!call->comm && type->object != OBJECT_FILE && !type->frees)
        call->comm = communicators_adopt(type->object, call_handle(call, type->comm));
}

static void count_data(Call *call, bool hands_over)
{
    const CallType *type = call->type;
    Exchange *exchange = call->exchanges;
    if (hands_over && !type->is_persistent)
        counting_hand_over(call, call->labels);
    if (type->request) {
        parts_post(exchange, call);
        requests_add(call, call_pointer(call, type->request), exchange, call->labels.peer,
                     hands_over);
    }
}

void collective_after(Call *call)
{
    const CallType *type = call->type;
    Exchange *exchange = call->exchanges;
    if (call->has_failed) {
        /* Bad arguments are refused before anything begins; an access to a file fails later. */
        if (exchange->operation.number && exchange_communicator(exchange) &&
            type->object != OBJECT_FILE)
            call->comm->shared.collectives--;
        return;
    }
    adopt(call);
    Share share = share_in(call);
    if (call->labels.size == NO_SIZE)
        measure(call, share, true);
    if (type->made)
        communicators_add_made(call, exchange);
    /* Ranks may start persistent collectives in any order. */
    if (type->is_persistent)
        exchange->operation.kind = OPERATION_OTHER;
    count_data(call, share == SHARE_GIVES);
    if (type->request)
        return;
    counting_settle(call);
    exchange->posted = call->entered;
    parts_complete(call->caller, exchange, call, 1);
}

static Share share_in_access(const Call *call)
{
    const CallType *type = call->type;
    if (!type->type || (type->peer && call_int(call, type->peer) == abi.proc_null))
        return SHARE_NONE;
    return type->fetches || (type->op && call_handle(call, type->op) == abi.no_op) ? SHARE_RECEIVES
                                                                                   : SHARE_GIVES;
}

static void label_access(Call *call, Share share, bool may_ask)
{
    const CallType *type = call->type;
    bool takes_other = share == SHARE_RECEIVES && type->other_type;
    if (type->peer)
        call->labels.peer = communicators_peer(call->comm, call_int(call, type->peer));
    if (share != SHARE_NONE)
        call->labels.size = amount_of(call, takes_other ? type->other_count : type->count,
                                      takes_other ? type->other_type : type->type, may_ask);
    exchange_begin(call->exchanges, OPERATION_OTHER, call->id, call->comm);
    call->exchanges->operation.peer = call->labels.peer;
    call->exchanges->operation.bytes = call->labels.size;
}

void access_before(Call *call)
{
    Share share = share_in_access(call);
    label_access(call, share, false);
    call->is_unsettled = !call->comm || (share != SHARE_NONE && call->labels.size == NO_SIZE);
    call->operation_count = 1;
}

void access_after(Call *call)
{
    if (call->has_failed)
        return;
    Share share = share_in_access(call);
    if (call->is_unsettled) {
        adopt(call);
        label_access(call, share, true);
    }
    count_data(call, share == SHARE_GIVES);
}
