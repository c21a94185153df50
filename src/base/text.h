/* Users' text (names, paths, arguments) may hold any bytes. Results are the caller's to free. */
#pragma once

#include <glib.h>

/* Valid UTF-8 on one line: control characters and stray bytes become \xNN or \uNNNN. */
char *text_printable(const char *text);
