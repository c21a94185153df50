/* The tallies of calls. Each thread remembers those that it has used. */
#pragma once

#include "agent/mpi/calls.h"

#pragma GCC visibility push(hidden)

Ref counting_find_tally(const Call *call, int32_t peer, unsigned size_class);

/* The tally of the call's stack with these labels, or 0. */
INLINED Ref counting_tally(const Call *call, CallLabels labels)
{
    /* 0 for none, 1 for no bytes, and then one for each power of two. */
    unsigned size = labels.size == NO_SIZE ? 0
                    : labels.size          ? 65 - __builtin_clzll(labels.size)
                                           : 1;
    uint64_t key = (uint64_t)call->place << 32 | call->id << 8 | size;
    KnownTally *known =
        &call->caller
             ->tallies[bucket_of(key + ((uint64_t)(uint32_t)labels.peer << 16), TALLY_CACHE_BITS)];
    if (!LIKELY(known->key == key && known->peer == labels.peer))
        *known = (KnownTally){key, labels.peer, counting_find_tally(call, labels.peer, size)};
    return known->tally;
}

/* To a column and the next, as MPI_TICKS and MPI_CALLS: an amount, and one. */
INLINED void counting_add(const Caller *caller, Ref tally, int column, uint64_t amount)
{
    uint64_t *values = (uint64_t *)((SharedTally *)arena_at(tally))->values + column;
    if (LIKELY(tally && caller->is_alone)) {
        __atomic_store_n(&values[0], values[0] + amount, __ATOMIC_RELEASE);
        __atomic_store_n(&values[1], values[1] + 1, __ATOMIC_RELEASE);
    } else if (tally) {
        __atomic_fetch_add(&values[0], amount, __ATOMIC_SEQ_CST);
        __atomic_fetch_add(&values[1], 1, __ATOMIC_SEQ_CST);
    }
}

/* Counts a call that has returned, with its labels as they are now, unless that is done. */
void counting_settle(Call *call);

/* Counts a message of `labels.size` bytes. */
void counting_hand_over(const Call *call, CallLabels labels);

#pragma GCC visibility pop
