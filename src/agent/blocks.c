#include "agent/blocks.h"

#include "agent/arena.h"

static _Atomic Ref *bucket_for(BlockTable table, uintptr_t address)
{
    if (table == TABLE_SAMPLES)
        return &this_image->samples[bucket_of(address, SAMPLE_BUCKET_BITS)];
    return &this_image->mappings[bucket_of(address, MAPPING_BUCKET_BITS)];
}

static SharedSlot *claim(Ref ref, uintptr_t wanted)
{
    while (ref) {
        SharedSlot *slot = arena_at(ref);
        uint64_t found = slot->address;
        if (found == wanted &&
            atomic_compare_exchange_strong(&slot->address, &found, SLOT_CHANGING))
            return slot;
        ref = slot->chain;
    }
    return NULL;
}

static SharedSlot *add_slot(BlockTable table, _Atomic Ref *bucket)
{
    Ref ref = arena_allocate(sizeof(SharedSlot));
    if (!ref)
        return NULL;
    SharedSlot *slot = arena_at(ref);
    slot->address = SLOT_CHANGING;
    slot->chain = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &slot->chain, ref))
        continue;
    arena_push(table == TABLE_SAMPLES ? &segment()->samples : &segment()->mappings, ref);
    return slot;
}

bool blocks_insert(BlockTable table, uintptr_t address, Block block)
{
    _Atomic Ref *bucket = bucket_for(table, address);
    SharedSlot *slot = claim(*bucket, SLOT_FREE);
    if (!slot && !(slot = add_slot(table, bucket)))
        return false;
    slot->block = block;
    slot->address = address;
    return true;
}

Block blocks_remove(BlockTable table, uintptr_t address)
{
    SharedSlot *slot = address > SLOT_CHANGING ? claim(*bucket_for(table, address), address) : NULL;
    if (!slot)
        return (Block){0};
    Block block = slot->block;
    slot->address = SLOT_FREE;
    return block;
}
