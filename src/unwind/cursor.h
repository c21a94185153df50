/* Decodes DWARF's numbers. After a failed read all reads give 0, so check `failed` once. */
#pragma once

#include "unwind/memory.h"

typedef struct {
    Memory *memory;
    uintptr_t at, end;
    bool failed;
} Cursor;

enum {
    ENCODING_FORMAT_MASK = 0x0f,
    ENCODING_DATA_RELATIVE_INT32 = 0x3b,
    ENCODING_OMITTED = 0xff,
};

static inline bool cursor_has_more(const Cursor *cursor)
{
    return !cursor->failed && cursor->at < cursor->end;
}

uint64_t cursor_unsigned(Cursor *cursor, size_t size);
int64_t cursor_signed(Cursor *cursor, size_t size);
uint64_t cursor_uleb(Cursor *cursor);
int64_t cursor_sleb(Cursor *cursor);
/* A pointer in one of .eh_frame's encodings. An indirect one is not followed. */
uintptr_t cursor_pointer(Cursor *cursor, uint8_t encoding);
void cursor_skip(Cursor *cursor, uint64_t size);
