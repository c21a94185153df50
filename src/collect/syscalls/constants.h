/* The names of the kernel's numbers: flags, choices, signals and errors. */
#pragma once

#include <glib.h>

typedef struct Constants Constants;

/* NULL if there is no such set. */
const Constants *constants_named(const char *name);

/* As "O_RDONLY|O_CLOEXEC". Bits that have no name come last, in hex. */
void constants_append(GString *text, const Constants *constants, guint64 value);
