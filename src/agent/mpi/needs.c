#include "agent/mpi/needs.h"

static uint64_t poll_signature(const Call *call)
{
    const Caller *caller = call->caller;
    const SharedOperation *probed = &call->exchanges->operation;
    uint64_t signature = 0;
    if (call->operation_count)
        signature = probed->communicator + ((uint64_t)probed->peer << 32) + probed->tag;
    for (size_t i = 0; i < caller->held_count; i++)
        signature += (uintptr_t)caller->held[i];
    return signature;
}

void needs_publish(const Call *call)
{
    Caller *caller = call->caller;
    SharedCaller *shared = caller->shared;
    SharedNeeds *needs = &shared->needs;
    /* Polls come too fast for the collector to read between them, so a series is written once. */
    if (call->type->flag) {
        uint64_t signature = poll_signature(call);
        if (atomic_load_explicit(&shared->polled, memory_order_relaxed)) {
            needs->is_partial |= signature != caller->poll_signature;
            return;
        }
        caller->poll_signature = signature;
    }
    uint32_t version = needs_begin(shared, call->first_tally);
    needs->is_poll = call->type->flag != 0;
    needs->needs_only_one = call->type->index != 0;
    needs->is_partial = call->is_partial;
    needs->operation_count = call->operation_count;
    for (unsigned i = 0; i < call->operation_count; i++)
        needs->operations[i] = call->exchanges[i].operation;
    uint32_t count = 0;
    for (size_t i = 0; i < caller->held_count; i++) {
        if (!caller->held[i])
            continue;
        if (count == MOST_AWAITED) {
            needs->is_partial = true;
            break;
        }
        needs->requests[count++] = caller->held[i]->ref;
    }
    needs->request_count = count;
    needs_end(shared, version);
}

void needs_note_poll(const Call *call)
{
    SharedCaller *shared = call->caller->shared;
    if (call->was_in_vain && !shared->needs.polled_since)
        shared->needs.polled_since = call->entered;
    atomic_store_explicit(&shared->polled, call->was_in_vain ? call->left : 0,
                          memory_order_relaxed);
}
