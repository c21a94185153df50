/* The two hottest hooks, inline so that operator new and delete can share them. */
#pragma once

#include "agent/heap.h"
#include "agent/next.h"

void *malloc_with_look(size_t size, uintptr_t caller);
void free_with_look(void *address);

__attribute__((always_inline)) static inline void *hooked_malloc(size_t size)
{
    return LIKELY(heap_passes(size)) ? next.malloc(size) : malloc_with_look(size, CALLER);
}

static inline void hooked_free(void *address)
{
    if (LIKELY(!heap_may_know(address)))
        next.free(address);
    else
        free_with_look(address);
}
