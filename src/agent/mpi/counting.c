/* The tallies of calls. Each thread remembers those that it has used. */
#include "agent/core/tallies.h"
#include "agent/mpi/calls.h"

#define DIGITS 21

/* 0 for none, 1 for no bytes, and then one for each power of two. */
static unsigned size_class(uint64_t size)
{
    return size == NO_SIZE ? 0 : size ? 65 - __builtin_clzll(size) : 1;
}

static const char *in_decimal(uint64_t number, char room[DIGITS])
{
    char *start = room + DIGITS - 1;
    *start = '\0';
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    return start;
}

__attribute__((noinline)) static Ref find_tally(const Call *call, int32_t peer, unsigned size)
{
    char peer_text[DIGITS], size_text[DIGITS];
    LabelValues values = {0};
    if (peer != NO_PEER)
        values.of[LABEL_PEER] = in_decimal(peer, peer_text);
    if (size)
        values.of[LABEL_SIZE] = in_decimal(size > 1 ? (uint64_t)1 << (size - 2) : 0, size_text);
    return tallies_find_labelled(call->place, FRAME_MPI_CALL + call->id, TALLY_MPI, &values);
}

Ref counting_tally(const Call *call, CallLabels labels)
{
    unsigned size = size_class(labels.size);
    uint64_t key = (uint64_t)call->place << 32 | call->id << 8 | size;
    __auto_type known =
        &call->caller
             ->tallies[bucket_of(key + ((uint64_t)(uint32_t)labels.peer << 16), TALLY_CACHE_BITS)];
    if (known->key != key || known->peer != labels.peer) {
        known->key = key;
        known->peer = labels.peer;
        known->tally = call->place ? find_tally(call, labels.peer, size) : 0;
    }
    return known->tally;
}

static void add(const Caller *caller, Ref tally, int column, uint64_t amount)
{
    if (!tally)
        return;
    _Atomic uint64_t *value = &((SharedTally *)arena_at(tally))->values[column];
    if (LIKELY(caller->is_alone))
        atomic_store_explicit(value, atomic_load_explicit(value, memory_order_relaxed) + amount,
                              memory_order_release);
    else
        *value += amount;
}

void counting_add_call(const Caller *caller, Ref tally, uint64_t ticks)
{
    add(caller, tally, MPI_TICKS, ticks);
    add(caller, tally, MPI_CALLS, 1);
}

static Ref tally_with(const Call *call, CallLabels labels)
{
    return labels.peer == call->first_labels.peer && labels.size == call->first_labels.size
               ? call->first_tally
               : counting_tally(call, labels);
}

void counting_settle(Call *call)
{
    if (call->timed)
        return;
    Ref tally = tally_with(call, call->labels);
    uint64_t ticks = call->left - call->entered;
    /* With a margin, since the collector has its own measure of the clock. */
    bool may_be_taken = !call->is_unsettled || ticks > UNSETTLED_MS * 9 / 10 * mpi->ticks_per_ms;
    call->timed = may_be_taken ? call->first_tally : tally;
    add(call->caller, call->timed, MPI_TICKS, ticks);
    add(call->caller, tally, MPI_CALLS, 1);
}

void counting_hand_over(const Call *call, CallLabels labels)
{
    Ref tally = tally_with(call, labels);
    add(call->caller, tally, MPI_BYTES, labels.size == NO_SIZE ? 0 : labels.size);
    add(call->caller, tally, MPI_MESSAGES, 1);
}
