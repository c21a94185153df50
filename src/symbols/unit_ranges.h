/* The addresses of an entry's code. libdw cannot give those of a split unit that we have opened. */
#pragma once

#include "symbols/unit.h"

/* What a unit's addresses and range lists are relative to. */
typedef struct {
    const Unit *unit;
    guint64 base;
    Cursor addresses;  /* from the unit's first on */
    Cursor lists;      /* what offsets count from */
    Cursor list_index; /* DWARF 5: the unit's table of lists */
} RangeTables;

/* `linked` is the unit in the binary, in `linked_file`: `unit` itself, or else its skeleton. */
RangeTables range_tables_of(const DwarfFile *file, const Unit *unit, const DwarfFile *linked_file,
                            Dwarf_Die *linked);

typedef struct {
    const RangeTables *tables;
    Cursor list;
    guint64 base;
    gboolean is_pending; /* `range` is the only one, and is yet to be given */
    AddressRange range;
} EntryRanges;

EntryRanges entry_ranges(const RangeTables *tables, const UnitEntry *entry);

/* Sets `range` to the next one, which may be empty or in code that the linker discarded. */
gboolean entry_ranges_next(EntryRanges *ranges);
