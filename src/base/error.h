/* Errors of the `assay` command. A message is one line that names the cause and the cure. */
#pragma once

#include <glib.h>

#define ASSAY_ERROR (assay_error_quark())
GQuark assay_error_quark(void);

/* Each code is also the exit status that the error leads to. */
typedef enum {
    ERROR_INPUT = 1,
    ERROR_USAGE = 2,
    ERROR_START = 125,
} ErrorCode;

/* Sets `error` and returns FALSE. */
gboolean fail(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Prints "assay: MESSAGE" on stderr, as one line that is safe for a terminal. */
void complain(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the error with complain() and returns its exit status. */
int error_exit_status(const GError *error);
