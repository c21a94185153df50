/*
 * The ranges of memory whose owners the collector is told: sampled blocks, and mappings. Slots stay
 * in their hash chains for good, and are reused there.
 */
#pragma once

#include "agent/agent.h"

typedef enum {
    TABLE_SAMPLES,
    TABLE_MAPPINGS,
} BlockTable;

/* False if there is no room. */
bool blocks_insert(BlockTable table, uintptr_t address, Block block);

/* Its tally is 0 if no block starts there. */
Block blocks_remove(BlockTable table, uintptr_t address);
