/* The checker of `assay check`: its allocator, and the errors that it reports. */
#pragma once

#include "agent/check/blocks.h"
#include "agent/core/arena.h"

#pragma GCC visibility push(hidden)

/*
 * defects.c: tells the collector of errors. Those of one kind with the same stacks share a record.
 */

typedef struct {
    Ref tally;
    const char *function; /* a constant, or NULL */
} DefectTrail;

static inline DefectTrail defect_trail(HeapCall call)
{
    return (DefectTrail){call.tally, function_name(call.function)};
}

typedef struct {
    SharedDefectKind kind;
    bool is_found_later;
    DefectTrail fault, allocation, release;

    /* Kept only the first time. */
    bool has_block;
    size_t block_size;
    int64_t offset;
    const char *place;
    int descriptor;

    /* Added up. A count of 0 stands for 1. */
    uint64_t count, bytes, indirect_bytes;
} DefectReport;

/* An error at an offset from a block's start. */
static inline DefectReport defect_in(SharedDefectKind kind, HeapBlock block, int64_t offset)
{
    return (DefectReport){.kind = kind,
                          .allocation = defect_trail(block.allocation),
                          .has_block = true,
                          .block_size = block.size,
                          .offset = offset};
}

void defects_add(const DefectReport *defect);
/* Counts the latest double or invalid free of this stack once more. False if there is none. */
bool defects_repeat(Ref fault);

/* Says why something is not looked for. The second is for a reason that lasts, into forks too. */
void defects_omit(Omitted reason);
void defects_omit_from_now(Omitted reason);

/* Whether one of these lasting reasons was given. */
bool defects_are_omitted(uint32_t reasons);

/* The allocator has blocks that are not among the live blocks. */
#define UNLISTED_BLOCKS (OMITTED_BYPASS | OMITTED_UNLISTED_BLOCKS | OMITTED_IN_HANDLER)
/* Operators that we do not see call malloc and free, whichever the program called. */
#define UNSEEN_OPERATORS (OMITTED_OWN_OPERATORS | OMITTED_FOREIGN_OPERATORS)

/* In a new child of fork. */
void defects_forget(void);

/*
 * allocator.c: checked blocks, in memory from the program's own allocator. `caller` is the hook's
 * return address. As safe in a signal handler as that allocator is.
 */

typedef enum {
    MODE_EARLY, /* before the start: blocks are listed, but have no red zone in front */
    MODE_CHECKING,
    MODE_PASSING, /* hooks only call the next function */
} AllocatorMode;

extern AllocatorMode allocator_mode;

/* Held while a live block is out of its table, and taken before the lock of that. */
extern _Atomic bool allocator_resize_lock;

/* NULL with ENOMEM. `alignment` is a power of two. */
void *allocator_allocate(size_t size, size_t alignment, HeapFunction function, uintptr_t caller);
void allocator_release(void *address, HeapFunction function, uintptr_t caller);

/* Moves the block, so that a stale pointer shows; but not a large one by a small step. */
void *allocator_resize(void *address, size_t size, uintptr_t caller);

/* For a block that another library's operator new got from malloc, or from elsewhere. */
void allocator_set_function(void *address, HeapFunction function);

/* `offset` is the result of padding_damage. */
void allocator_report_damage(HeapBlock block, int64_t offset, DefectTrail noticed);

/*
 * Reports a free of an address where no live block starts; false if it may be an unlisted block.
 * Not safe in a signal handler.
 */
bool misuse_report_free(uintptr_t address, HeapCall release);

/* Whether a block that starts there is in the quarantine. Cheap for another allocator's block. */
bool misuse_was_freed_lately(uintptr_t address);

/* If a fault is on a guarded block, reports it and opens the page, so that the program goes on. */
bool misuse_takes_fault(const siginfo_t *info, const ucontext_t *context);

/* forks.c: keeps the checker's tables whole across a fork. */

/* Not safe in a signal handler. */
void forks_register(void);

/* In a new child. False if it came past libc's handlers, so that a table may be locked for good. */
bool forks_continue_in_child(void);

/* Locks the blocks and the quarantine against all other threads. This one must be using none. */
void forks_lock_tables(void);
void forks_unlock_tables(void);

/* descriptors.c: who opened each descriptor, for --track-fds. */

/* Not safe in a signal handler. */
void descriptors_start(void);

/* Those that are open now are not the image's to close. */
void descriptors_inherit(void);

void descriptors_report_open(void);

#pragma GCC visibility pop
