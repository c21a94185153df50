/* Debug files from the debuginfod servers that the user has named in DEBUGINFOD_URLS. */
#pragma once

#include <glib.h>

gboolean download_is_set_up(void);

/*
 * The path, for the caller to free, of the debug file in debuginfod's cache. NULL if no server has
 * it, and with an error if none could be asked. `subject` is what the user knows it by.
 */
char *download_debug_file(const char *build_id, const char *subject, GError **error);
