/* Decides which allocations to record, and keeps their accounts. All of it keeps errno. */
#pragma once

#include "agent/callers.h"

#define FILTER_BITS 17

#pragma GCC visibility push(hidden)
/* How many sampled blocks hash to each place. Most are 0, which is all that free looks at. */
extern _Atomic uint16_t heap_filter[1 << FILTER_BITS];
extern bool heap_is_exact;
#pragma GCC visibility pop

static inline _Atomic uint16_t *heap_filter_for(const void *address)
{
    /* Neighbours share cache lines here as they do in the heap; pages are spread out. */
    uintptr_t bits = (uintptr_t)address;
    return &heap_filter[(bits >> 4 ^ bits >> 21) & ((1 << FILTER_BITS) - 1)];
}

static inline bool heap_may_know(const void *address)
{
    return atomic_load_explicit(heap_filter_for(address), memory_order_relaxed) | heap_is_exact;
}

/* SIZE_MAX if it overflows. */
static inline size_t heap_product(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

/* True for nearly every allocation, which then needs nothing more. */
static inline bool heap_passes(size_t size)
{
    if (!LIKELY(size < this_thread.heap_countdown))
        return false;
    this_thread.heap_countdown -= size + 1;
    return true;
}

/* For an allocation that did not pass. `address` is NULL if it failed. Returns `address`. */
void *heap_allocated(void *address, size_t size, uintptr_t caller);

/* Call it before the allocator gets the block back: another thread may be given its address. */
void heap_freed(void *address);

/* The same in two steps, for realloc: the block then leaves the accounts, or returns. */
typedef struct {
    Block sample;
    LedgerEntry entry;
} Detached;

Detached heap_detach(void *address);
void heap_release(const void *address, Detached block);
void heap_reattach(void *address, Detached block);

/* Around a function that may itself allocate through our hooks, so that the block counts once. */
typedef struct {
    size_t countdown;
    uint32_t looks;
} HeapMark;

static inline HeapMark heap_mark(void)
{
    return (HeapMark){this_thread.heap_countdown, this_thread.heap_looks};
}

static inline void *heap_allocated_since(HeapMark mark, void *address, size_t size,
                                         uintptr_t caller)
{
    bool counted =
        mark.countdown != this_thread.heap_countdown || mark.looks != this_thread.heap_looks;
    return counted || heap_passes(size) ? address : heap_allocated(address, size, caller);
}

/* The exact accounts, for the checker, which has its own ledger. The thread must be marked busy. */
Ref heap_count(void *address, size_t size, uintptr_t caller);
void heap_discount(void *address, LedgerEntry entry);
/* Undoes that, whether the thread is busy or not. */
void heap_recount(LedgerEntry entry);

/* Notes whether the program calls our malloc. Not safe in a signal handler. */
void heap_start(void);
bool heap_is_interposed(void);
void heap_begin_image(void);
