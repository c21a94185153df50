/*
 * The ranges of memory whose owners the collector is told: sampled blocks, and mappings. Slots stay
 * in their hash chains for good, and are reused there.
 */
#pragma once

#include "agent/agent.h"

/* False if there is no room. `bucket` heads a hash chain; `list` is the collector's way to it. */
bool blocks_insert(_Atomic Ref *bucket, _Atomic Ref *list, uintptr_t address, Block block);

/* Its tally is 0 if no block of this chain starts there. */
Block blocks_remove(const _Atomic Ref *bucket, uintptr_t address);
