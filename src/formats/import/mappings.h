/* Turns the run-time addresses of another tool's profile into locations in binaries. */
#pragma once

#include "formats/import/import.h"

typedef struct Mappings Mappings;

Mappings *mappings_new(Import *import);
void mappings_free(Mappings *mappings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mappings, mappings_free)

/* Of code. All are added before the first address is asked for. Returns its index. */
guint mappings_add(Mappings *mappings, guint64 start, guint64 end, guint64 offset, const char *path,
                   const char *build_id);

/* FALSE if the line is not laid out as in /proc/PID/maps. */
gboolean mappings_add_line(Mappings *mappings, char *line);
/* Adds those in the rest of the import's source. */
void mappings_read(Mappings *mappings);

/* The index of the narrowest mapping around `address`, the latest among equals; else -1. */
int mappings_find(Mappings *mappings, guint64 address);

/* The id of the location, whose names are resolved later. `index` may be -1. */
guint32 mappings_location(Mappings *mappings, int index, guint64 address);

/* For a location whose names the file has: its module, and `address` as in that if it can be told.
 */
Module *mappings_module(Mappings *mappings, int index, guint64 *address);

/* Whether signal handlers return to `address`, as far as can be told. */
gboolean mappings_is_signal_return(Mappings *mappings, guint64 address);

/* Warns of addresses that could not be placed. */
void mappings_report(const Mappings *mappings);
