/* A Memory over this process that never faults. */
#pragma once

#include "unwind/memory.h"

#define PEEK_BLOCK 1024

typedef struct {
    Memory memory;
    uintptr_t safe_start, safe_end;
    uint8_t block[PEEK_BLOCK];
} Peeker;

/* The caller vouches for the safe range, which may be empty. All else is read through the kernel.
 */
Memory *peeker_reset(Peeker *peeker, uintptr_t safe_start, uintptr_t safe_end);
