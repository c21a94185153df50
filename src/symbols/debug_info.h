/* Resolves addresses with DWARF: shares them out among the units, then walks each unit once. */
#pragma once

#include "symbols/locate.h"
#include "symbols/scopes.h"
#include "symbols/symbol_table.h"

typedef struct DebugInfo DebugInfo;

/* Decompresses what it needs. The arguments must outlive it; names are stored in `strings`. */
DebugInfo *debug_info_new(const BinaryFiles *files, const SymbolTable *symbols, DieUse use,
                          GStringChunk *strings, GError **error);
void debug_info_free(DebugInfo *info);

/* The outermost frame has no names if DWARF has none for it. The callee may change the frames. */
typedef void (*DebugFramesFound)(gsize index, SourceFrame *frames, gsize count, gpointer data);

/* Calls `found` once for each of the rising `addresses`, with at least one frame. */
void debug_info_resolve(DebugInfo *info, const guint64 *addresses, gsize count,
                        DebugFramesFound found, gpointer data);

/*
 * A Scope for each frame that debug_info_resolve() gives, without `caller`, in an array for the
 * caller to unref. The last is the subprogram. Empty if DWARF has no function there.
 */
GArray *debug_info_frame_scopes(DebugInfo *info, guint64 address);

DieReader *debug_info_reader(const DebugInfo *info);

/* The symbol at the start of a subprogram, or NULL. */
const Symbol *debug_info_symbol(const DebugInfo *info, const Scope *function);
