/* Tells the collector of errors. Those of one kind with the same stacks share a record. */
#pragma once

#include "agent/check/block.h"

#pragma GCC visibility push(hidden)

typedef struct {
    Ref tally;
    const char *function; /* a constant, or NULL */
} FoundTrail;

static inline FoundTrail found_trail(Call call)
{
    return (FoundTrail){call.tally, function_name(call.function)};
}

typedef struct {
    FoundKind kind;
    bool is_found_later;
    FoundTrail fault, allocation, release;

    /* Kept only the first time. */
    bool has_block;
    size_t block_size;
    int64_t offset;
    const char *place;
    int descriptor;

    /* Added up. A count of 0 stands for 1. */
    uint64_t count, bytes, indirect_bytes;
} Found;

/* An error at an offset from a block's start. */
static inline Found found_in(FoundKind kind, HeapBlock block, int64_t offset)
{
    return (Found){.kind = kind,
                   .allocation = found_trail(block.allocation),
                   .has_block = true,
                   .block_size = block.size,
                   .offset = offset};
}

void found_add(const Found *found);
/* Counts the latest double or invalid free of this stack once more. False if there is none. */
bool found_repeat(Ref fault);
void found_omit(Omitted reason);

/* In a new child of fork. */
void found_forget(void);

#pragma GCC visibility pop
