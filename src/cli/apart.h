/*
 * Reading a job's binaries may need more memory than the job's limits leave. So it is done in a
 * process of its own, whose death cannot take the place of the program's exit status.
 */
#pragma once

#include <glib.h>

/*
 * Returns what `work` does. If that dies, it says how to get the report on `input` later, and
 * returns FALSE. Nothing that `work` changes in memory is kept.
 */
gboolean report_apart(gboolean (*work)(gconstpointer data), gconstpointer data, const char *input);
