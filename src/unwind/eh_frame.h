/* Finds and parses the entries of .eh_frame. Safe in a signal handler. */
#pragma once

#include "unwind/cursor.h"

typedef struct {
    uintptr_t pc, entry;
} EhFrameIndexRow;

/* Where a module's unwind data is: behind .eh_frame_hdr, or else in an index sorted by pc. */
typedef struct {
    uintptr_t header;
    const EhFrameIndexRow *index;
    size_t index_length;
} EhFrameTable;

/* One function's entry (FDE), with what it takes from its common entry (CIE). */
typedef struct {
    uintptr_t pc_start, pc_end;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint8_t pointer_encoding;
    bool is_signal_frame;
    Cursor common_instructions, instructions;
} EhFrameEntry;

bool eh_frame_find(Memory *memory, const EhFrameTable *table, uintptr_t pc, EhFrameEntry *entry);

/* Steps `section` to its next function entry, for those who must build an index. */
bool eh_frame_next(Cursor *section, EhFrameIndexRow *row);
