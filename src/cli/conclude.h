/* What `assay run` does with a recording once the job has ended. */
#pragma once

#include <glib.h>

/*
 * Resolves and caches the recording's names, and unless `quiet` prints its summary on stderr.
 * `binaries` is NULL or ends with NULL: files that stand in for whichever binary they match.
 */
gboolean conclude_recording(const char *folder, char **binaries, gboolean quiet, GError **error);

/* Prints the first crash in one collector's file on stderr. */
void conclude_crash(const char *file, char **binaries);
