/*
 * MPI keeps the messages of one communicator, peer and tag in order, so both sides number them
 * alike. Tags share a channel by class, which bounds the table. Two of one class that overtake each
 * other swap their numbers, and their parts then find no partner.
 */
#include "agent/mpi/state.h"

#define TAG_CLASSES 509
#define MOST_PROBES 16

static Channel *find(Communicator *owner, uint64_t key)
{
    Channel *spare = NULL;
    size_t first = key >> (64 - CHANNEL_BITS);
    key |= 1;
    for (size_t i = first; i < first + MOST_PROBES; i++) {
        Channel *channel = &mpi->channels[i % (1 << CHANNEL_BITS)];
        if (channel->key == key)
            return channel;
        if (!spare && (!channel->key || channel->owner_life != (uint16_t)channel->owner->life))
            spare = channel;
        if (!channel->key)
            break;
    }
    /* One that began to count late would pair the wrong messages. */
    owner->gets_no_new_channel |= !spare;
    if (owner->gets_no_new_channel)
        return NULL;
    *spare = (Channel){.key = key, .last = mpi->began, .owner = owner, .owner_life = owner->life};
    return spare;
}

Channel *channels_find(Communicator *comm, const SharedOperation *operation)
{
    uint64_t place = (uint64_t)operation->peer << 32 | (uint32_t)operation->tag % TAG_CLASSES << 1 |
                     (operation->kind == OPERATION_RECEIVE);
    return comm->is_unnumbered ? NULL : find(comm, mix(operation->communicator, place));
}

uint32_t channels_count_repeat(uint64_t key)
{
    mpi_lock();
    Channel *channel = find(mpi->world, key);
    uint32_t count = channel ? ++channel->count : 0;
    mpi_unlock();
    return count;
}
