/* Turns the addresses of one unit into frames. It is for one thread at a time. */
#pragma once

#include "symbols/locate.h"
#include "symbols/scopes.h"
#include "symbols/shares.h"
#include "symbols/symbol_table.h"

typedef struct DebugInfo DebugInfo;

/* Decompresses what it needs. The arguments must outlive it, and it the names that it gives. */
DebugInfo *debug_info_new(const BinaryFiles *files, const SymbolTable *symbols, DieUse use,
                          GError **error);
void debug_info_free(DebugInfo *info);

/* Gives each address at least one frame. The outermost has no names if DWARF has none for it. */
void debug_info_resolve(DebugInfo *info, Share *share);

/* One line on split DWARF that was needed and not found, or NULL. It belongs to `info`. */
const char *debug_info_warning(const DebugInfo *info);

/*
 * A Scope for each frame that debug_info_resolve() gives, without `caller`, in an array for the
 * caller to unref. The last is the subprogram. Empty if DWARF has no function there, or if it
 * is split: libdw could not read the locations.
 */
GArray *debug_info_frame_scopes(DebugInfo *info, guint64 address);

DieReader *debug_info_reader(const DebugInfo *info);

/* The symbol at the start of a subprogram, or NULL. */
const Symbol *debug_info_symbol(const DebugInfo *info, const Scope *function);
