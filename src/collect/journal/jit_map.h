/* Names for code that a process made at run time, from the /tmp/perf-PID.map that it writes. */
#pragma once

#include "collect/journal/viewpoint.h"
#include "recording/writer.h"

typedef struct JitMap JitMap;

/* `module` is the journal's id for that code. */
JitMap *jit_map_new(guint32 module);
void jit_map_free(JitMap *map);

/* Asks for the name of an address, and returns the module's id. */
guint32 jit_map_want(JitMap *map, guint64 address);

/*
 * Writes the names that are new or changed; unless `is_last`, only as often as is cheap. A file
 * from before `start_ns` is that of an earlier process.
 */
void jit_map_read(JitMap *map, const Viewpoint *view, Writer *writer, guint64 start_ns,
                  gboolean is_last);
