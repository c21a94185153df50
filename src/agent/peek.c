#include "agent/peek.h"

#include "agent/system.h"

static void show(Memory *memory, uintptr_t start, size_t size, const void *bytes)
{
    memory->start = start;
    memory->size = size;
    memory->bytes = bytes;
}

static void show_safe_range(Peeker *peeker)
{
    show(&peeker->memory, peeker->safe_start, peeker->safe_end - peeker->safe_start,
         (const void *)peeker->safe_start);
}

static bool fetch(Memory *memory, uintptr_t address, void *out, size_t size)
{
    Peeker *peeker = (Peeker *)memory;
    uintptr_t block = address & -PEEK_BLOCK;
    if (address >= peeker->safe_start && address < peeker->safe_end &&
        size <= peeker->safe_end - address) {
        show_safe_range(peeker);
    } else if (address - block + size > PEEK_BLOCK) {
        return system_peek(address, out, size);
    } else if (system_peek(block, peeker->block, PEEK_BLOCK)) {
        show(memory, block, PEEK_BLOCK, peeker->block);
    } else {
        show_safe_range(peeker);
        return false;
    }
    memcpy(out, memory->bytes + (address - memory->start), size);
    return true;
}

Memory *peeker_reset(Peeker *peeker, uintptr_t safe_start, uintptr_t safe_end)
{
    peeker->memory.fetch = fetch;
    peeker->safe_start = safe_start;
    peeker->safe_end = safe_end;
    show_safe_range(peeker);
    return &peeker->memory;
}
