/* Several metrics by function, line and call, as Callgrind keeps them. */
#pragma once

#include "profile/query.h"

/* In the header of a file whose numbers of calls mean nothing. */
#define CALLS_NOT_COUNTED "Note: calls were not counted, and each place of a call shows 1"

typedef struct Routine {
    guint32 id;         /* from 1 */
    const Frame *frame; /* the first that was seen of it */
    const char *name;
    GPtrArray *sites;
    /* It stands for the calls that come back to a function through others. */
    gboolean is_repeat;
    /* Private. */
    struct Routine *repeat;
    guint64 last_walk;
} Routine;

/* A line's own cost, or that of its calls to one routine. */
typedef struct {
    const Routine *routine, *callee; /* the callee may be NULL */
    const char *file;                /* or NULL */
    guint32 line;
    guint64 calls;    /* 0 unless the input counts them */
    guint64 values[]; /* one for each metric */
} CallSite;

/*
 * An array of Routine, which the caller frees. An inlined function is a routine too. A stack enters
 * each routine at most once, so the calls to a function add up to its total.
 */
GPtrArray *call_sites_new(Query *query, const GPtrArray *metrics);
