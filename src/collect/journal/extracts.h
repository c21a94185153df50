/*
 * Writes extracts of binaries into the recording's folder, on a thread of its own, since either
 * file's server may hang. Of all ranks, the first that asks for a name writes it.
 */
#pragma once

#include <glib.h>

typedef struct Extracts Extracts;
typedef struct ExtractTask ExtractTask;

Extracts *extracts_new(const char *folder);

gboolean extracts_are_busy(const Extracts *extracts);
/* Leaves `fd` open. NULL if it is not to be written; the task belongs to `extracts`. */
const ExtractTask *extracts_add(Extracts *extracts, int fd, const char *name, guint64 most_code);
/* By us, or by another rank. */
gboolean extract_is_written(const ExtractTask *task);

gboolean extracts_are_done(const Extracts *extracts);

/* Gives up what is not yet written. */
void extracts_free(Extracts *extracts);
