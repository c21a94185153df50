/* What the program and its environment have switched on, and where output goes. */
#pragma once

#include "assay.h"
#include <stdbool.h>

#pragma GCC visibility push(hidden)

void options_read(void);
bool option_is_on(assay_option option);
bool option_is_from_environment(assay_option option);

/* Of ASSAY_FILE or ASSAY_TRACE, with `tag` before its extension. The caller frees it; may be NULL.
 */
char *option_path(assay_option option, const char *tag);

/* Slices that each thread's trace keeps. */
uint64_t option_trace_limit(void);

#pragma GCC visibility pop
