/* The two hottest hooks, inline so that operator new and delete can share them. */
#pragma once

#include "agent/heap.h"
#include "agent/next.h"

void *malloc_with_look(size_t size);
void free_with_look(void *address);

static inline void *hooked_malloc(size_t size)
{
    return LIKELY(heap_passes(size)) ? next.malloc(size) : malloc_with_look(size);
}

static inline void hooked_free(void *address)
{
    if (LIKELY(!blocks_may_hold(address)))
        next.free(address);
    else
        free_with_look(address);
}
