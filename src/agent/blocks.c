#include "agent/blocks.h"

#include "agent/arena.h"

enum {
    SLOT_FREE,
    SLOT_CHANGING
};

typedef struct {
    Ref chain;
    _Atomic uintptr_t address;
    Block block;
} Slot;

_Atomic uint16_t block_filter[1 << FILTER_BITS];

static _Atomic Ref *bucket_for(const void *address)
{
    return &this_image->blocks[bucket_of((uintptr_t)address, BLOCK_BUCKET_BITS)];
}

static Slot *claim(Ref ref, uintptr_t wanted)
{
    while (ref) {
        Slot *slot = arena_at(ref);
        uintptr_t found = slot->address;
        if (found == wanted &&
            atomic_compare_exchange_strong(&slot->address, &found, SLOT_CHANGING))
            return slot;
        ref = slot->chain;
    }
    return NULL;
}

bool blocks_insert(const void *address, Block block)
{
    _Atomic Ref *bucket = bucket_for(address);
    Slot *slot = claim(*bucket, SLOT_FREE);
    if (!slot) {
        Ref ref = arena_allocate(sizeof *slot);
        if (!ref)
            return false;
        slot = arena_at(ref);
        slot->address = SLOT_CHANGING;
        arena_push(bucket, ref);
    }
    slot->block = block;
    slot->address = (uintptr_t)address;
    ++*blocks_filter_for(address);
    return true;
}

Block blocks_remove(const void *address)
{
    Slot *slot = address ? claim(*bucket_for(address), (uintptr_t)address) : NULL;
    if (!slot)
        return (Block){0};
    Block block = slot->block;
    slot->address = SLOT_FREE;
    --*blocks_filter_for(address);
    return block;
}
