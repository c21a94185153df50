/*
 * Requests are found by their handle. But sends that are complete at once may all get the same one.
 * Each later such send is a twin, and is found by the address of its handle too.
 */
#include "agent/mpi/calls.h"

/* Persistent ones have no limit: their bytes must be exact, and MPI holds more for each than we. */
#define MOST_TRANSIENT 32768

static Request **bucket_for(uint64_t key)
{
    return &mpi->requests[bucket_of(key, REQUEST_BUCKET_BITS)];
}

static Request *find(uint64_t key)
{
    Request *request = *bucket_for(key);
    while (request && (request->key != key || request->is_held))
        request = request->chain;
    return request;
}

static void set_pending(Request *request, bool is_pending)
{
    atomic_store_explicit(&request->shared.is_pending, is_pending, memory_order_release);
}

static Request *take_record(void)
{
    Request *request = mpi->spare_requests;
    if (request) {
        mpi->spare_requests = request->chain;
        return request;
    }
    Ref ref = arena_allocate(sizeof *request);
    if (!ref)
        return NULL;
    request = arena_at(ref);
    request->ref = ref;
    arena_push(&mpi->shared->requests, ref);
    return request;
}

static void unlist(Request *request)
{
    Request **link = bucket_for(request->key);
    while (*link != request)
        link = &(*link)->chain;
    *link = request->chain;
    set_pending(request, false);
    mpi->twins -= request->is_twin;
    mpi->transient_requests -= !request->is_persistent;
    request->chain = mpi->spare_requests;
    mpi->spare_requests = request;
}

static bool may_share_handle(const Exchange *exchange, bool is_persistent)
{
    return !is_persistent && exchange->operation.kind != OPERATION_RECEIVE;
}

/* Its completion will not be seen, so a receive with a wildcard never gets its number. */
static void give_up(Caller *caller, Exchange *exchange)
{
    Communicator *comm = exchange_communicator(exchange);
    if (comm && exchange->has_wildcard)
        comm->is_unnumbered = true;
    parts_complete(caller, exchange, NULL, 0);
}

void requests_add(const Call *call, const void *address, const Exchange *exchange, int32_t peer,
                  bool hands_over)
{
    bool is_persistent = call->type->is_persistent, is_twin = false;
    uint64_t key = handle_at(address, 0);
    Exchange displaced;
    mpi_lock();
    Request *other = find(key);
    if (other && may_share_handle(exchange, is_persistent) &&
        may_share_handle(&other->exchange, other->is_persistent)) {
        is_twin = true;
        set_pending(other, false);
        other = find(key = mix(key, (uintptr_t)address));
    }
    bool other_was_from_any = other && other->is_from_any;
    if (other) {
        displaced = other->exchange;
        unlist(other);
    }
    Request *request =
        is_persistent || mpi->transient_requests < MOST_TRANSIENT ? take_record() : NULL;
    if (request) {
        request->key = key;
        request->address = address;
        request->is_from_any = exchange->has_wildcard && exchange->operation.peer == NO_PEER &&
                               exchange_communicator(exchange);
        if (request->is_from_any)
            exchange->comm->wildcards++;
        request->is_twin = is_twin;
        request->is_persistent = is_persistent;
        request->is_active = request->is_held = request->is_cancelled = false;
        request->hands_over = hands_over;
        request->peer = peer;
        request->exchange = *exchange;
        request->chain = *bucket_for(key);
        *bucket_for(key) = request;
        mpi->twins += is_twin;
        mpi->transient_requests += !is_persistent;
        if (!is_persistent)
            requests_activate(request);
    }
    mpi_unlock();
    if (other)
        give_up(call->caller, &displaced);
    if (other_was_from_any)
        communicators_release(displaced.comm);
    if (!request) {
        mpi->shared->has_untracked_requests = true;
        displaced = *exchange;
        give_up(call->caller, &displaced);
    }
}

void requests_activate(Request *request)
{
    request->is_active = true;
    request->shared.operation = request->exchange.operation;
    set_pending(request, !request->is_twin && request->exchange.operation.kind != OPERATION_NONE);
}

Request *requests_hold(const void *address)
{
    Handle handle = handle_at(address, 0);
    Request *request = find(handle);
    if (mpi->twins && (!request || request->address != address)) {
        Request *twin = find(mix(handle, (uintptr_t)address));
        request = twin ? twin : request;
    }
    if (request)
        request->is_held = true;
    return request;
}

void requests_remove(Request *request)
{
    Communicator *comm = request->is_from_any ? request->exchange.comm : NULL;
    mpi_lock();
    unlist(request);
    mpi_unlock();
    if (comm)
        communicators_release(comm);
}

void requests_complete(Request *request)
{
    if (!request->is_persistent) {
        requests_remove(request);
        return;
    }
    set_pending(request, false);
    /* The next start has the wildcards again. */
    request->exchange.operation = request->shared.operation;
    request->exchange.channel = NULL;
    request->is_active = request->is_held = request->is_cancelled = false;
}
