/*
 * Freed blocks wait here before the allocator gets them back, so that a write to one or a second
 * free can be noticed. Their records stay for a while longer.
 */
#pragma once

#include "agent/check/block.h"

#pragma GCC visibility push(hidden)

/* Takes over the block's memory. */
void quarantine_admit(FreedBlock freed);

/* Lets all blocks go, since memory is short. Returns whether there were any. */
bool quarantine_flush(void);

/* The block that was freed last with this address in it or its red zones; else one at address 0. */
FreedBlock quarantine_search(uintptr_t address);

void quarantine_lock_all(void);
void quarantine_unlock_all(void);

/* Reports the writes to all that still wait. The caller has locked it. */
void quarantine_inspect(void);

#pragma GCC visibility pop
