/* What the checker knows of a heap block. */
#pragma once

#include "agent/agent.h"
#include "agent/operators.h"

/* clang-format off */
#define C_FUNCTIONS(X) \
    X(malloc) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)

/* Those that allocate come first, and fit in four bits. */
#define ENUMERATE(name) FUNCTION_##name,
typedef enum {
    C_FUNCTIONS(ENUMERATE) ALL_FORMS(ENUMERATE) FUNCTION_free,
} Function;
#undef ENUMERATE
/* clang-format on */

static inline const char *function_name(Function function)
{
#define SPELL(name) #name,
    static const char *const names[] = {C_FUNCTIONS(SPELL) ALL_FORMS(SPELL) "free"};
#undef SPELL
    return names[function];
}

typedef enum {
    LAYOUT_PLAIN,   /* the allocator's own address, with a red zone behind the block */
    LAYOUT_FRONTED, /* and one before it too */
    LAYOUT_ALIGNED, /* the same, at an odd multiple of its alignment, which is also its distance
                       from that address */
    LAYOUT_GUARDED, /* in pages of its own, before one that cannot be touched */
} Layout;

/* With the next two fields it fills the 48 bits that a ledger has for a size. */
#define BLOCK_SIZE_BITS 42

/* A call of a function that allocates or frees. */
typedef struct {
    Function function;
    Ref tally; /* 0 if its stack is not known: it is the agent's own, or came before a fork */
} Call;

typedef struct {
    uintptr_t address; /* 0: no block */
    size_t size;
    Layout layout;
    Call allocation;
} HeapBlock;

/* A block that was freed. */
typedef struct {
    HeapBlock block;
    Call release;
} FreedBlock;
