/* Tells the collector what the thread's call waits for. */
#pragma once

#include "agent/mpi/calls.h"

#pragma GCC visibility push(hidden)

/* Starts over with a call that needs nothing. Returns what needs_end takes. */
INLINED uint32_t needs_begin(SharedCaller *shared, Ref tally)
{
    uint32_t version = atomic_load_explicit(&shared->version, memory_order_relaxed);
    atomic_store_explicit(&shared->polled, 0, memory_order_relaxed);
    atomic_store_explicit(&shared->version, version + 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    memset(&shared->needs, 0, offsetof(SharedNeeds, operations));
    shared->needs.tally = tally;
    return version + 2;
}

INLINED void needs_end(SharedCaller *shared, uint32_t version)
{
    atomic_store_explicit(&shared->version, version, memory_order_release);
}

/* Before the call. */
void needs_publish(const Call *call);

/* After one that only tests. */
void needs_note_poll(const Call *call);

#pragma GCC visibility pop
