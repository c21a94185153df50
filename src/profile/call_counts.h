/* The counts of --calls, for the views that show them beside any metric's stacks. */
#pragma once

#include "profile/query.h"

typedef struct {
    const Frame *caller; /* NULL if it is not known */
    const Frame *callee;
    guint64 count;
    gboolean is_chosen; /* the filters by name let this pair through, as a stack of its own */
} CallCount;

/*
 * An array of those of the chosen threads and regions, for the caller to free. An input of bare
 * pairs has none: its counts are in Metric.calls.
 */
GArray *call_counts_new(Query *query);
