/*
 * Checked blocks, in memory from the program's own allocator. `caller` is the hook's return
 * address. As safe in a signal handler as that allocator is.
 */
#pragma once

#include "agent/check/found.h"

#pragma GCC visibility push(hidden)

typedef enum {
    MODE_EARLY, /* before the start: blocks are listed, yet the allocator could free them as they
                   are */
    MODE_CHECKING,
    MODE_PASSING, /* hooks only call the next function */
} AllocatorMode;

extern AllocatorMode allocator_mode;

/* A lock. It is held while a live block is out of the books, and is taken before theirs. */
extern _Atomic bool allocator_is_stretching;

/* NULL with ENOMEM. `alignment` is a power of two. */
void *allocator_allocate(size_t size, size_t alignment, Function function, uintptr_t caller);
void allocator_release(void *address, Function function, uintptr_t caller);

/* Moves the block, so that a pointer to the old one is seen to be stale; but not a large one by a
 * small step. */
void *allocator_resize(void *address, size_t size, uintptr_t caller);

/* For a block that another library's operator new got from malloc, or from elsewhere. */
void allocator_relabel(void *address, Function function);

/* `offset` is the result of padding_damage. */
void allocator_report_damage(HeapBlock block, int64_t offset, FoundTrail noticed);

/* Operators that we do not see call malloc and free, whichever the program called. */
void allocator_allow_mismatches(Omitted reason);
void allocator_continue_in_child(void);

#pragma GCC visibility pop
