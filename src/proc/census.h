/*
 * The files in RAM that are a tree's: each counts once, whoever maps it and whether or not anyone
 * does. One that can be reached counts by its size, and any other by the pages that are mapped.
 */
#pragma once

#include "proc/watcher.h"

typedef struct Census Census;

typedef struct {
    guint64 start, end;
    double counted; /* the part of its pages that is in the process's share */
    gboolean is_huge;
} CensusRange;

/* What one process answers for. */
typedef struct {
    guint64 bytes;
    guint64 private_huge; /* the part of that which is anonymous huge pages */
    GArray *ranges;       /* of CensusRange: its mappings of such files */
} CensusShare;

/*
 * What a file held before `start_ns` is not the tree's; with 0, all is. `job` is NULL, or names the
 * job whose other ranks have watchers of their own.
 */
Census *census_new(guint64 start_ns, const char *job);
void census_free(Census *census);

/* After a look. `memory` is all of the tree's, against which a change may be too small to mind. */
void census_take(Census *census, Watcher *watcher, guint64 memory);
/* Takes it if it is stale or old, and 1% of a core allows. Else it carries the last one forward. */
void census_update(Census *census, Watcher *watcher, guint64 memory);

typedef struct {
    guint64 bytes;
    guint64 ceded; /* what the tree uses too, and other ranks count */
    guint64 lent;  /* the part of `bytes` that other ranks may have filled */
    guint64
        awaited; /* what mappings seem to have gained beyond `bytes`; the next census will tell */
} CensusTotal;

CensusTotal census_total(const Census *census);
/* It lives until the next census. `ranges` may be NULL. */
const CensusShare *census_share(const Census *census, pid_t pid);
