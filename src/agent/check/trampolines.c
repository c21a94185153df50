/* What the checker does with a call that comes through a trampoline. */
#include "agent/check/check.h"
#include "agent/core/modules.h"
#include "agent/heap/bypass.h"

/* Of jemalloc's flags. */
#define LOG_ALIGNMENT_BITS 0x3f
#define WANTS_ZEROES 0x40

static HeapBlock find_block(void *address)
{
    bool may_have_it = address && allocator_mode != MODE_PASSING && !tables_in_use;
    return may_have_it ? live_blocks_find((uintptr_t)address) : (HeapBlock){0};
}

static void *resize_with_flags(HeapBlock old, size_t size, unsigned flags, uintptr_t caller)
{
    char *moved = allocator_allocate(size, (size_t)1 << (flags & LOG_ALIGNMENT_BITS),
                                     FUNCTION_realloc, caller);
    if (!moved)
        return NULL;
    memcpy(moved, (const void *)old.address, size < old.size ? size : old.size);
    if (flags & WANTS_ZEROES && size > old.size)
        memset(moved + old.size, 0, size - old.size);
    allocator_release((void *)old.address, FUNCTION_realloc, caller);
    return moved;
}

/* The next allocator's own calls make our blocks' memory. By a tail call they come from us. */
static bool is_from_program(uintptr_t caller)
{
    uint16_t module = modules_initial_id(caller);
    return allocator_mode == MODE_CHECKING && module != modules_agent_id() &&
           module != modules_initial_id((uintptr_t)next.malloc) &&
           module != modules_initial_id((uintptr_t)next.calloc) &&
           module != modules_initial_id((uintptr_t)next.realloc) &&
           module != modules_initial_id((uintptr_t)next.posix_memalign);
}

/* The allocator would take it, and write into it. */
static bool is_second_free(TrampolinePurpose purpose, void *address, uintptr_t caller)
{
    return PURPOSE_FREES <= purpose && purpose <= PURPOSE_DELETES_ARRAY && address &&
           !tables_in_use && is_from_program(caller) && misuse_was_freed_lately((uintptr_t)address);
}

/* The allocator gets a plain copy to resize as it likes. If that fails, the block stays ours. */
static void *resize_copy(const Trampoline *trampoline, uintptr_t *words, int position,
                         HeapBlock old, uintptr_t caller)
{
    void *copy = next.calloc(1, old.size ? old.size : 1);
    if (!copy)
        return NULL;
    defects_omit_from_now(OMITTED_BYPASS);
    words[position] = (uintptr_t)memcpy(copy, (const void *)old.address, old.size);
    void *resized = trampoline_call(trampoline, words);
    if (resized)
        allocator_release((void *)old.address, FUNCTION_realloc, caller);
    return resized;
}

void *trampolines_pass(const Trampoline *trampoline, uintptr_t *words, uintptr_t caller)
{
    TrampolinePurpose purpose = trampoline->purpose;
    void *first = (void *)words[0];
    size_t second = words[1];
    bool allocates = purpose == PURPOSE_ALLOCATES || purpose == PURPOSE_RESIZES_SOMEHOW ||
                     (purpose == PURPOSE_RESIZES && !first);
    if (allocates && is_from_program(caller))
        defects_omit_from_now(OMITTED_BYPASS);
    int position = purpose == PURPOSE_RESIZES_SOMEHOW && find_block((void *)second).address;
    HeapBlock block = find_block(purpose == PURPOSE_ALLOCATES ? NULL : (void *)words[position]);
    if (!block.address && !is_second_free(purpose, first, caller))
        return trampoline_call(trampoline, words);
    switch (purpose) {
    case PURPOSE_MEASURES:
        return (void *)block.size;
    case PURPOSE_RESIZES_IN_PLACE:
        return second <= block.size ? first : NULL;
    case PURPOSE_RESIZES_SOMEHOW:
        return resize_copy(trampoline, words, position, block, caller);
    case PURPOSE_RESIZES:
        return allocator_resize(first, second, caller);
    case PURPOSE_RESIZES_WITH_FLAGS:
        return resize_with_flags(block, second, words[2], caller);
    case PURPOSE_DELETES:
        allocator_release(first, FUNCTION__ZdlPv, caller);
        return NULL;
    case PURPOSE_DELETES_ARRAY:
        allocator_release(first, FUNCTION__ZdaPv, caller);
        return NULL;
    default:
        allocator_release(first, FUNCTION_free, caller);
        return NULL;
    }
}
