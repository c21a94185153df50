/*
 * Blocks in pages of their own, which end before a page that cannot be touched. Once freed, none
 * of their pages can. All of it keeps errno.
 */
#pragma once

#include "agent/check/block.h"

#include <signal.h>
#include <ucontext.h>

#define LARGE_BLOCK ((size_t)256 << 10)

#pragma GCC visibility push(hidden)

extern Ledger guarded_blocks;

void guards_start(void);

/* With --guard for all; otherwise for large blocks, as far as that is cheap. */
bool guards_are_due(size_t size);

/* Zeroed memory; 0 if the kernel's limit on mappings is near, or it refuses. */
uintptr_t guards_allocate(size_t size, size_t alignment);

/* The bytes between a block's end and its guard page. */
size_t guards_slack(HeapBlock block);
size_t guards_footprint(HeapBlock block);

/* Whether an access to its guard page was reported. */
bool guards_were_hit(HeapBlock block);

/* Copies the start of a block that is about to be freed, and gives its pages back on the way. */
void guards_move_out(void *to, HeapBlock block, size_t size);

void guards_seal(HeapBlock block);
void guards_release(HeapBlock block);

/* If the fault is on such a page, reports it and opens the page, so that the program can go on. */
bool guards_take_fault(const siginfo_t *info, const ucontext_t *context);

#pragma GCC visibility pop
