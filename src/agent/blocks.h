/* The sampled blocks that are live. Slots stay in their chains for good, and are reused there. */
#pragma once

#include "agent/agent.h"

#define FILTER_BITS 17

/* How many recorded blocks hash to each place. Most are 0, which is all that free looks at. */
extern _Atomic uint16_t block_filter[1 << FILTER_BITS] __attribute__((visibility("hidden")));

static inline _Atomic uint16_t *blocks_filter_for(const void *address)
{
    /* Neighbours share cache lines here as they do in the heap; pages are spread out. */
    uintptr_t bits = (uintptr_t)address;
    return &block_filter[(bits >> 4 ^ bits >> 21) & ((1 << FILTER_BITS) - 1)];
}

static inline bool blocks_may_hold(const void *address)
{
    return atomic_load_explicit(blocks_filter_for(address), memory_order_relaxed);
}

typedef struct {
    Ref tally; /* 0: no block */
    uint64_t size;
    uint64_t weight; /* the bytes that it stands for */
} Block;

/* False if there is no room. */
bool blocks_insert(const void *address, Block block);

Block blocks_remove(const void *address);
