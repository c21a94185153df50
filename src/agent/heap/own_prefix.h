/*
 * An allocator may offer its functions under a prefix of its own as well, as in tc_free, mi_free
 * and scalable_free, and take blocks of malloc there. Calls no libc.
 */
#pragma once

#include "agent/linking/linkage.h"

#pragma GCC visibility push(hidden)

typedef struct {
    const struct link_map *module; /* that exports those functions; NULL if there are none */
    const char *text;              /* does not end at `length` */
    size_t length;
} OwnPrefix;

/* The shortest one that goes with `malloc` and `free`, in the module or in one that it calls. */
OwnPrefix own_prefix_find(const struct link_map *allocator);

/* The rest of the name, or NULL if it lacks the prefix. */
const char *own_prefix_strip(const OwnPrefix *prefix, const char *name);

#pragma GCC visibility pop
