/* Sends, receives and probes. A receive does its work before it blocks, and a send after it has
 * left. */
#include "agent/mpi/counting.h"

static inline void describe(const Call *call, Exchange *exchange, OperationKind kind, int rank,
                            int tag)
{
    exchange_begin(exchange, kind, call->id, call->comm);
    SharedOperation *operation = &exchange->operation;
    bool is_from_any = kind == OPERATION_RECEIVE && rank == abi.any_source;
    operation->peer = communicators_peer(call->comm, rank);
    operation->tag = tag < 0 ? NO_TAG : tag;
    if (rank == abi.proc_null)
        operation->kind = OPERATION_NONE;
    else if (!operation->communicator || (operation->peer == NO_PEER && !is_from_any))
        operation->kind = OPERATION_OTHER;
    exchange->has_wildcard =
        kind == OPERATION_RECEIVE && rank != abi.proc_null && (is_from_any || tag == abi.any_tag);
}

/* The send comes first, if there is one. */
static inline void describe_both(Call *call)
{
    const CallType *type = call->type;
    Exchange *next = call->exchanges;
    if (type->peer)
        describe(call, next++, OPERATION_SEND, call_int(call, type->peer),
                 call_int(call, type->tag));
    if (type->source)
        describe(call, next, OPERATION_RECEIVE, call_int(call, type->source),
                 call_int(call, type->source + 1));
    call->labels.peer = call->exchanges->operation.peer;
}

static inline bool sends(const Call *call)
{
    return call->type->peer && call->exchanges->operation.kind != OPERATION_NONE;
}

static inline void measure_send(Call *call, bool may_ask)
{
    call->labels.size = call->exchanges->operation.bytes =
        amount_of(call, call->type->count, call->type->type, may_ask);
}

static inline Exchange *receive_of(Call *call)
{
    return &call->exchanges[call->type->peer != 0];
}

/* A probe may find nothing, and a persistent request is posted later. */
static inline bool draws_at_once(const Call *call, const Exchange *receive)
{
    const CallType *type = call->type;
    return !receive->has_wildcard && !type->is_persistent && !type->flag && !type->only_looks;
}

void message_before(Call *call)
{
    const CallType *type = call->type;
    describe_both(call);
    if (sends(call))
        measure_send(call, false);
    call->is_unsettled = !call->comm || (type->peer ? sends(call) && call->labels.size == NO_SIZE
                                                    : type->status != 0);
    if (!type->request)
        call->operation_count = (type->peer != 0) + (type->source != 0);
    if (type->source && draws_at_once(call, receive_of(call)))
        parts_draw_message(call->caller, receive_of(call), false);
    if (type->status && call->words[type->status - 1] == abi.status_ignore)
        call->words[type->status - 1] = (Word)call->status;
}

void message_read_status(Caller *caller, Exchange *receive, const void *status, bool only_looks)
{
    SharedOperation *operation = &receive->operation;
    if (operation->kind == OPERATION_NONE)
        return;
    operation->bytes = library_received_bytes(status);
    if (!receive->has_wildcard)
        return;
    const int *envelope = (const int *)((const char *)status + abi.source_at);
    /* A request keeps the record of its communicator, even if that is freed. */
    bool is_request = call_types[operation->call].request;
    if (operation->peer == NO_PEER)
        operation->peer = communicators_peer(
            is_request ? receive->comm : exchange_communicator(receive), envelope[0]);
    operation->tag = envelope[1];
    if (operation->peer != NO_PEER)
        parts_draw_message(caller, receive, only_looks);
}

static void finish_receive(Call *call, Exchange *receive)
{
    const CallType *type = call->type;
    /* Whoever tests with Iprobe waits in no one call, so the receive that follows gets the part. */
    if (type->flag && type->only_looks && receive->operation.kind == OPERATION_RECEIVE)
        receive->operation.kind = OPERATION_OTHER;
    if (!receive->has_wildcard && !draws_at_once(call, receive))
        parts_draw_message(call->caller, receive, type->only_looks);
    message_read_status(call->caller, receive, call_pointer(call, type->status), type->only_looks);
    if (!type->peer)
        call->labels = (CallLabels){receive->operation.peer, receive->operation.bytes};
    call->caller->last_received = receive->operation.bytes;
}

static void post(Call *call)
{
    const CallType *type = call->type;
    Exchange *awaited = type->source ? receive_of(call) : call->exchanges;
    if (!type->is_persistent)
        parts_post(awaited, call);
    if (type->peer && type->source) {
        parts_post(call->exchanges, call);
        parts_complete(call->caller, call->exchanges, NULL, 0);
    }
    requests_add(call, call_pointer(call, type->request), awaited, awaited->operation.peer,
                 sends(call));
}

/* Its handle is listed as a request that needs nobody, for the labels of the receive. */
static void list_matched(const Call *call, const Exchange *receive)
{
    Exchange matched;
    exchange_begin(&matched, OPERATION_NONE, call->id, NULL);
    matched.operation.bytes = receive->operation.bytes;
    if (receive->operation.kind != OPERATION_NONE)
        requests_add(call, call_pointer(call, call->type->made), &matched, receive->operation.peer,
                     false);
}

void message_after(Call *call)
{
    const CallType *type = call->type;
    if (call->has_failed) {
        /* A receive that was too short has taken its message, and one with a bad count has not. */
        if (type->source && call->comm)
            call->comm->is_unnumbered = true;
        return;
    }
    if (type->flag && !*(const int *)call_pointer(call, type->flag)) {
        call->was_in_vain = true;
        return;
    }
    if (!call->comm) {
        call->comm = communicators_adopt(OBJECT_COMMUNICATOR, call_handle(call, type->comm));
        describe_both(call);
        call->labels.size = NO_SIZE;
    }
    if (sends(call) && call->labels.size == NO_SIZE)
        measure_send(call, true);
    if (sends(call) && !type->is_persistent) {
        counting_hand_over(call, call->labels);
        parts_draw_message(call->caller, call->exchanges, false);
    }
    if (type->request) {
        post(call);
        return;
    }
    if (type->source)
        finish_receive(call, receive_of(call));
    counting_settle(call);
    unsigned count = call->operation_count, real = count;
    if (count == 2)
        real -= !sends(call) + (receive_of(call)->operation.kind == OPERATION_NONE);
    for (unsigned i = 0; i < count; i++) {
        call->exchanges[i].posted = call->entered;
        parts_complete(call->caller, &call->exchanges[i], call, real);
    }
    if (type->made)
        list_matched(call, receive_of(call));
}

void matched_before(Call *call)
{
    const void *address = call_pointer(call, call->type->made);
    mpi_lock();
    Request *message = address ? requests_hold(address) : NULL;
    mpi_unlock();
    if (!message)
        return;
    call->labels = (CallLabels){message->peer, message->exchange.operation.bytes};
    requests_remove(message);
}

void matched_after(Call *call)
{
    if (call->has_failed || !call->type->request)
        return;
    exchange_begin(call->exchanges, OPERATION_OTHER, call->id, NULL);
    call->exchanges->operation.bytes = call->labels.size;
    requests_add(call, call_pointer(call, call->type->request), call->exchanges, call->labels.peer,
                 false);
}
