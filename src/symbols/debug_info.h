/* Resolves addresses with DWARF: shares them out among the units, then walks each unit once. */
#pragma once

#include "symbols/locate.h"
#include "symbols/symbol_table.h"

typedef struct DebugInfo DebugInfo;

/* Decompresses what it needs. The arguments must outlive it; names are stored in `strings`. */
DebugInfo *debug_info_new(const BinaryFiles *files, const SymbolTable *symbols,
                          GStringChunk *strings, GError **error);
void debug_info_free(DebugInfo *info);

/* The outermost frame has no names if DWARF has none for it. The callee may change the frames. */
typedef void (*DebugFramesFound)(gsize index, SourceFrame *frames, gsize count, gpointer data);

/* Calls `found` once for each of the rising `addresses`, with at least one frame. */
void debug_info_resolve(DebugInfo *info, const guint64 *addresses, gsize count,
                        DebugFramesFound found, gpointer data);
