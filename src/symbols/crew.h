/* Resolves a binary's addresses with DWARF, several units at once if there is much to read. */
#pragma once

#include "symbols/debug_info.h"

typedef struct Crew Crew;

/* Decompresses what it needs. The arguments must outlive it, and it the names that it gives. */
Crew *crew_new(const BinaryFiles *files, const SymbolTable *symbols, GError **error);
void crew_free(Crew *crew);

/* The outermost frame has no names if DWARF has none for it. The callee may change the frames. */
typedef void (*DebugFramesFound)(gsize index, SourceFrame *frames, gsize count, gpointer data);

/* Calls `found` on this thread, once for each of the rising `addresses`, with at least one frame.
 */
void crew_resolve(Crew *crew, const guint64 *addresses, gsize count, DebugFramesFound found,
                  gpointer data);

/* One line on split DWARF that was needed and not found, or NULL. It belongs to `crew`. */
const char *crew_warning(const Crew *crew);
