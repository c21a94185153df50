/* A metric summed by label, by call path or by allocation site. The caller frees the arrays. */
#pragma once

#include "profile/query.h"

typedef struct {
    const Label *label;
    guint32 depth; /* in a tree; 0 for a root */
    Weight self, total;
} Cost;

/* A Cost for each label, by falling self value. Recursion counts once in a stack's total. */
GArray *breakdown_flat(Query *query, const Metric *metric);

/* A Cost for each call path: callers before callees, and among these the costliest first. */
GArray *breakdown_tree(Query *query, const Metric *metric);

/* The line of the user's own code that an allocation is made for. */
typedef struct {
    const Frame *frame;
    guint64 peak, allocated;
} Site;

/* Those with a large share of either the peak or the bytes allocated come first. */
GArray *breakdown_sites(Query *query);

/* The samples whose stacks reach back to the program's or the thread's entry. */
guint64 count_complete_samples(Query *query, const Metric *metric);
