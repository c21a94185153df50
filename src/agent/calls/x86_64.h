#pragma once

#include <stdint.h>

/* One instruction, so a signal cannot split it; but not locked, so only for a thread's own count.
 */
static inline void increment_own(_Atomic uint64_t *count)
{
    __asm__ volatile("incq %0" : "+m"(*(uint64_t *)count));
}
