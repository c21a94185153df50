/* The calls that start, complete, cancel and free requests. */
#include "agent/mpi/counting.h"

#define FIRST_ROOM 64
#define ROOM_PER_REQUEST (sizeof(Request *) + LONGEST_STATUS)

static int request_count(const Call *call)
{
    const CallType *type = call->type;
    return !call_pointer(call, type->request) ? 0 : type->count ? call_int(call, type->count) : 1;
}

static const void *request_address(const Call *call, size_t index)
{
    return (const char *)call_pointer(call, call->type->request) + index * abi.handle_size;
}

static Request *hold(const void *address)
{
    mpi_lock();
    Request *request = requests_hold(address);
    mpi_unlock();
    return request;
}

static CallLabels labels_of(const Request *request)
{
    return (CallLabels){request->peer, request->exchange.operation.bytes};
}

void start_after(Call *call)
{
    int count = call->has_failed ? 0 : request_count(call);
    for (int i = 0; i < count; i++) {
        Request *request = hold(request_address(call, i));
        if (!request) {
            mpi->shared->has_untracked_requests = true;
            continue;
        }
        if (count == 1)
            call->labels = labels_of(request);
        if (request->hands_over)
            counting_hand_over(call, labels_of(request));
        requests_activate(request);
        if (!request->exchange.has_wildcard)
            parts_draw_message(call->caller, &request->exchange, false);
        parts_post(&request->exchange, call);
        request->is_held = false;
    }
}

/* The smaller room is kept: a call that waits on another stack may yet write its statuses there. */
static bool make_room(Caller *caller, size_t count)
{
    if (LIKELY(count <= caller->held_room))
        return true;
    size_t room = count < FIRST_ROOM ? FIRST_ROOM : 2 * count;
    caller->held = system_map(room * ROOM_PER_REQUEST);
    caller->held_room = caller->held ? room : 0;
    return caller->held;
}

static bool is_receive(const Request *request)
{
    return request->exchange.operation.kind == OPERATION_RECEIVE || request->exchange.has_wildcard;
}

void wait_before(Call *call)
{
    Caller *caller = call->caller;
    int count = request_count(call);
    if (count <= 0 || !make_room(caller, count))
        return;
    bool has_one_status = count == 1 || (call->type->index && !call->type->done);
    bool needs_status = false;
    mpi_lock();
    for (int i = 0; i < count; i++) {
        const void *address = request_address(call, i);
        bool is_null = handle_at(address, 0) == abi.request_null;
        Request *request = is_null ? NULL : requests_hold(address);
        call->is_partial |= !request && !is_null;
        if (request && !request->is_active) {
            request->is_held = false;
            request = NULL;
        }
        needs_status |= request && (request->exchange.has_wildcard || request->is_cancelled ||
                                    (has_one_status && is_receive(request)));
        caller->held[i] = request;
    }
    mpi_unlock();
    caller->held_count = count;
    if (count == 1 && *caller->held)
        call->labels = labels_of(*caller->held);
    call->is_unsettled = has_one_status && (count > 1 || needs_status);
    Word *statuses = &call->words[call->type->status - 1];
    if (needs_status && *statuses == abi.status_ignore)
        *statuses = (Word)(caller->held + caller->held_room);
}

void wait_abandon(Caller *caller)
{
    for (size_t i = 0; i < caller->held_count; i++)
        if (caller->held[i])
            caller->held[i]->is_held = false;
    caller->held_count = 0;
}

/* Its status is not to be trusted, or will never be seen. */
static void lose(Caller *caller, Request *request)
{
    Communicator *comm = exchange_communicator(&request->exchange);
    if (comm && request->is_active && (request->exchange.has_wildcard || request->is_cancelled))
        comm->is_unnumbered = true;
    if (request->is_cancelled)
        request->exchange.part = PART_NONE;
    parts_complete(caller, &request->exchange, NULL, 0);
    requests_remove(request);
}

/* The place in the array of the request that completed as this one in turn; or NULL. */
static Request **completed(const Call *call, int turn)
{
    const int *indices = call->type->index ? call_pointer(call, call->type->index) : NULL;
    size_t index = indices ? indices[turn] : turn;
    Request **place = index < call->caller->held_count ? &call->caller->held[index] : NULL;
    return place && *place ? place : NULL;
}

static void read_status(Call *call, Request *request, int turn)
{
    Word statuses = call->words[call->type->status - 1];
    if (statuses == abi.status_ignore)
        return;
    const void *status = (const char *)statuses + (size_t)turn * abi.status_size;
    /* A thread that cancels it while we hold it does not find it. */
    bool may_be_cancelled = request->is_cancelled || (mpi->needs_lock && is_receive(request));
    if (may_be_cancelled && library_was_cancelled(status)) {
        parts_withdraw(&request->exchange);
    } else if (request->exchange.operation.call == CALL_Isendrecv ||
               request->exchange.operation.call == CALL_Isendrecv_replace) {
        /* MPICH leaves their status empty. */
        Communicator *comm = exchange_communicator(&request->exchange);
        if (comm && request->exchange.has_wildcard)
            comm->is_unnumbered = true;
    } else if (is_receive(request)) {
        message_read_status(call->caller, &request->exchange, status, false);
    }
}

static void complete_all(Call *call)
{
    const CallType *type = call->type;
    int turns = type->done    ? *(const int *)call_pointer(call, type->done)
                : type->index ? 1
                              : (int)call->caller->held_count;
    uint32_t operations = call->is_partial && !type->index;
    for (int turn = 0; turn < turns; turn++) {
        Request **place = completed(call, turn);
        if (!place)
            continue;
        const SharedOperation *operation = &(*place)->exchange.operation;
        read_status(call, *place, turn);
        operations += operation->kind != OPERATION_NONE;
        if (call->is_unsettled)
            call->labels = (CallLabels){is_receive(*place) ? operation->peer : (*place)->peer,
                                        operation->bytes};
    }
    counting_settle(call);
    for (int turn = 0; turn < turns; turn++) {
        Request **place = completed(call, turn);
        if (!place)
            continue;
        parts_complete(call->caller, &(*place)->exchange, call, operations);
        requests_complete(*place);
        *place = NULL;
    }
}

void wait_after(Call *call)
{
    Caller *caller = call->caller;
    if (call->has_failed) {
        for (size_t i = 0; i < caller->held_count; i++) {
            if (caller->held[i] && handle_at(request_address(call, i), 0) == abi.request_null) {
                lose(caller, caller->held[i]);
                caller->held[i] = NULL;
            }
        }
    } else if (call->type->flag && !*(const int *)call_pointer(call, call->type->flag)) {
        call->was_in_vain = true;
    } else {
        complete_all(call);
    }
    wait_abandon(caller);
}

void drop_before(Call *call)
{
    call->request = request_count(call) ? hold(request_address(call, 0)) : NULL;
    /* Another thread may be about to wait for the request that this one cancels. */
    if (call->request && !call->type->frees) {
        call->request->is_cancelled = true;
        call->request->is_held = false;
    }
}

void drop_after(Call *call)
{
    if (!call->request || !call->type->frees)
        return;
    if (call->has_failed)
        call->request->is_held = false;
    else
        lose(call->caller, call->request);
}
