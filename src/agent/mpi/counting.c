#include "agent/mpi/counting.h"

#include "agent/core/tallies.h"

#define DIGITS 21

static const char *in_decimal(uint64_t number, char room[DIGITS])
{
    char *start = room + DIGITS - 1;
    *start = '\0';
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    return start;
}

__attribute__((noinline)) Ref counting_find_tally(const Call *call, int32_t peer, unsigned size)
{
    char peer_text[DIGITS], size_text[DIGITS];
    LabelValues values = {0};
    if (peer != NO_PEER)
        values.of[LABEL_PEER] = in_decimal(peer, peer_text);
    if (size)
        values.of[LABEL_SIZE] = in_decimal(size > 1 ? (uint64_t)1 << (size - 2) : 0, size_text);
    if (!call->place)
        return 0;
    return tallies_find_labelled(call->place, FRAME_MPI_CALL + call->id, TALLY_MPI, &values);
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
    call->timed = call->is_unsettled && ticks < mpi->longest_unsettled ? tally : call->first_tally;
    if (call->timed == tally) {
        counting_add(call->caller, tally, MPI_TICKS, ticks);
    } else if (call->timed && tally) {
        ((SharedTally *)arena_at(call->timed))->values[MPI_TICKS] += ticks;
        ((SharedTally *)arena_at(tally))->values[MPI_CALLS]++;
    }
}

void counting_hand_over(const Call *call, CallLabels labels)
{
    counting_add(call->caller, tally_with(call, labels), MPI_BYTES,
                 labels.size == NO_SIZE ? 0 : labels.size);
}
