/* Opens the files that users name for output. */
#pragma once

#include <stdio.h>

/* Standard output or error if `path` is the file that it writes to, as /dev/stdout is; or -1. */
int stream_standard_descriptor(const char *path);

/* Like fopen's "we", but a standard stream is continued: it may be a job's log. */
FILE *stream_create(const char *path);
