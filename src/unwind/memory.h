/* The unwinder's only way to the target's memory. As safe in a signal handler as `fetch` is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct Memory {
    /* The target's addresses from `start` can be read at `bytes`, with no call. */
    uintptr_t start;
    size_t size;
    const uint8_t *bytes;
    /* Reads anything else, or returns false. It may move the window above. May be NULL. */
    bool (*fetch)(struct Memory *memory, uintptr_t address, void *out, size_t size);
} Memory;

static inline bool memory_read(Memory *memory, uintptr_t address, void *out, size_t size)
{
    uintptr_t offset = address - memory->start;
    if (__builtin_expect(offset < memory->size && size <= memory->size - offset, 1)) {
        memcpy(out, memory->bytes + offset, size);
        return true;
    }
    return memory->fetch && memory->fetch(memory, address, out, size);
}
