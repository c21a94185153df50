/* What `assay run` and `assay check` do with a recording once the job has ended. */
#pragma once

#include "collect/collector.h"
#include "views/views.h"

/* Resolves and caches the recording's names, and unless `quiet` prints its summary on stderr. */
void conclude_recording(const char *folder, const Outcome *outcome, gboolean quiet);

/*
 * Prints the first crash in one collector's file on stderr. `binaries` is NULL or ends with NULL:
 * files that stand in for whichever binary they match.
 */
void conclude_crash(const char *file, char **binaries);

/* Their parts: one loads a file or folder, the other prints the brief form of a view on stderr. */
Profile *conclude_load(const char *input, char **binaries, gboolean shows_progress, GError **error);
void conclude_print(const View *view, ViewRequest request);

/* A path that no command takes for an option. The caller frees it. */
char *as_argument(const char *input);
