/* How many bytes a call moves. Only the arguments that count on this rank are looked at. */
#include "agent/mpi/calls.h"

static uint64_t times_size(int64_t count, Handle type, bool may_ask)
{
    /* With no elements, the type may be anything. */
    if (count <= 0)
        return count ? NO_SIZE : 0;
    uint64_t size = library_type_size(type, may_ask);
    return size == NO_SIZE ? NO_SIZE : count * size;
}

uint64_t amount_of(const Call *call, unsigned count, unsigned type, bool may_ask)
{
    unsigned partitions = call->type->partitions;
    int64_t elements = !count                         ? 1
                       : call->is_large || partitions ? (int64_t)call->words[count - 1]
                                                      : call_int(call, count);
    return times_size(partitions ? elements * call_int(call, partitions) : elements,
                      call_handle(call, type), may_ask);
}

static int64_t listed_count(const Call *call, unsigned counts, int index)
{
    const void *array = call_pointer(call, counts);
    return call->is_large ? ((const int64_t *)array)[index] : ((const int *)array)[index];
}

static uint64_t sum_of_blocks(const Call *call, unsigned count, unsigned type, int blocks,
                              uint64_t missing)
{
    uint64_t bytes = 0;
    int64_t elements = 0;
    for (int i = 0; i < blocks; i++, missing >>= 1) {
        int64_t listed = missing & 1 ? 0 : listed_count(call, count, i);
        if (call->type->lists != LISTS_TYPES) {
            elements += listed;
        } else if (listed) {
            uint64_t block = times_size(listed, handle_at(call_pointer(call, type), i), true);
            if (block == NO_SIZE)
                return NO_SIZE;
            bytes += block;
        }
    }
    return elements ? times_size(elements, call_handle(call, type), true) : bytes;
}

uint64_t amount_contributed(const Call *call, bool may_ask)
{
    const CallType *row = call->type;
    Communicator *comm = call->comm;
    bool is_in_place =
        row->other_type && row->flow != PART_FROM_ROOT && call->words[0] == abi.in_place;
    unsigned count = is_in_place ? row->other_count : row->count,
             type = is_in_place ? row->other_type : row->type;
    bool is_listed = row->lists >= LISTS_COUNTS || (row->lists && is_in_place);
    if (row->blocks == FOR_ONE && !is_listed)
        return amount_of(call, count, type, may_ask);
    if (!comm || (!may_ask && (is_listed || row->blocks == FOR_NEIGHBOURS)))
        return NO_SIZE;
    if (row->blocks == FOR_ONE)
        return times_size(listed_count(call, count, comm->rank), call_handle(call, type), true);

    if (row->blocks == FOR_NEIGHBOURS && comm->neighbours < 0)
        library_count_neighbours(comm);
    uint64_t missing = row->blocks == FOR_NEIGHBOURS ? comm->missing_neighbours : 0;
    int blocks = row->blocks == FOR_NEIGHBOURS ? comm->neighbours
                 : row->blocks == FOR_GROUP    ? comm->size
                                               : comm->peers;
    if (is_listed)
        return sum_of_blocks(call, count, type, blocks, missing);
    for (; missing; missing &= missing - 1)
        blocks--;
    uint64_t block = blocks ? amount_of(call, count, type, may_ask) : 0;
    return block == NO_SIZE ? NO_SIZE : block * blocks;
}
