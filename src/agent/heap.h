/* Decides which allocations to record, and keeps their accounts. All of it keeps errno. */
#pragma once

#include "agent/blocks.h"

/* True for nearly every allocation, which then needs nothing more. */
static inline bool heap_passes(size_t size)
{
    if (!LIKELY(size < this_thread.heap_countdown))
        return false;
    this_thread.heap_countdown -= size + 1;
    return true;
}

/* For an allocation that did not pass. `address` is NULL if it failed. Returns `address`. */
void *heap_allocated(void *address, size_t size);

/*
 * A block leaves the table before the allocator gets it back, since another thread may be given
 * its address at once. It then leaves the accounts, or returns to the table if realloc failed.
 */
Block heap_detach(void *address);
void heap_release(Block block);
void heap_reattach(void *address, Block block);

static inline void heap_freed(void *address)
{
    if (blocks_may_hold(address))
        heap_release(heap_detach(address));
}

/* Around a function that may itself allocate through our hooks, so that the block counts once. */
typedef struct {
    size_t countdown;
    uint32_t looks;
} HeapMark;

static inline HeapMark heap_mark(void)
{
    return (HeapMark){this_thread.heap_countdown, this_thread.heap_looks};
}

static inline void *heap_allocated_since(HeapMark mark, void *address, size_t size)
{
    bool counted =
        mark.countdown != this_thread.heap_countdown || mark.looks != this_thread.heap_looks;
    return counted || heap_passes(size) ? address : heap_allocated(address, size);
}

/* Notes whether the program calls our malloc. Not safe in a signal handler. */
void heap_start(void);
bool heap_is_interposed(void);
void heap_begin_image(void);
