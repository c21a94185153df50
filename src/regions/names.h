/* Each name is kept once, for ever, so that it can be compared by its address. */
#pragma once

#include "regions/printable.h"
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Later bytes are ignored. */
#define LONGEST_NAME 1024

typedef struct Name {

    struct Name *chain;
    const char *text; /* printable, and not empty */
    struct Mark *mark;
    _Atomic bool was_warned_of;
    size_t length;
    char bytes[];
} Name;

/* Takes no lock. Never NULL: past the limit, or without memory, all names are one. */
Name *name_of(const char *bytes, size_t length);

/* Warns that the region or timer `did` something, unless it has already been warned of. */
void name_warn(Name *name, const char *did);

#pragma GCC visibility pop
