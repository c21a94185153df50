/* Shares addresses out among the units that hold them. */
#pragma once

#include "symbols/binary.h"
#include "symbols/dwarf_file.h"

/* The addresses that fall to one unit. */
typedef struct {
    Dwarf_Off unit; /* the offset of its first entry, which every handle on the file knows it by */
    guint64 unit_size;
    GArray *addresses; /* guint64, rising */
    GArray *indexes;   /* gsize: where the caller has each */
    /* Once it is resolved. */
    GArray *frames;       /* SourceFrame: those of the first address, then of the second, ... */
    GArray *frame_counts; /* guint, for each address */
} Share;

/*
 * Share, for the caller to unref. Sets the zeroed `owners[i]` for each of the rising `addresses`
 * that is in a unit.
 */
GPtrArray *shares_find(const DwarfFile *file, const guint64 *addresses, gsize count,
                       Share **owners);
