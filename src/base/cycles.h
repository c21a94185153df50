/* The strongly connected components of a directed graph. */
#pragma once

#include <glib.h>

typedef struct {
    guint32 from, to;
} Arc;

/*
 * For each of `count` nodes, the number of its component, in an array for the caller to free. No
 * arc leads to a higher number, so callees come before their callers.
 */
guint32 *cycles_find(guint32 count, const GArray *arcs);
