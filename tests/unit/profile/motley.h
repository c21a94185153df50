/* A job's files with something of everything that the format has, and with damage. */
#pragma once

#include <glib.h>

#define MOTLEY_FILES 40
#define MOTLEY_END_NS G_GUINT64_CONSTANT(20000000000)

/* Makes a temporary folder with two recordings, and returns its path. */
char *motley_write(void);
/* Also frees the path. */
void motley_remove(char *folder);
