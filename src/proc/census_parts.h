/* Between census_search.c, which finds a tree's files, and census.c, which counts them. */
#pragma once

#include "proc/census.h"
#include "proc/ram_files.h"

#define LEAST_CHANGE ((guint64)1 << 20)

typedef struct {
    RamFileId id;
    char *path;        /* by which it can be found once it is closed; or NULL */
    pid_t holder;      /* answers for the pages that nobody maps */
    guint64 bytes;     /* when it was last reached */
    guint64 before;    /* the part of that which was there before the tree */
    guint64 unsettled; /* its size at first sight, until the counters of a later look explain it */
    guint64 last_pss;
    int claim; /* or -1 */
    gboolean was_reached;
    /* What this census has found. */
    struct {
        gboolean is_reached, is_mapped;
        guint64 pss, most_rss, most_shared_huge; /* the latter two: in any one process */
        guint64 weight;                          /* of all its mappings */
        guint64 counted;                         /* of the mapped pages */
    } now;
    pid_t mapper; /* whose mappings are being added up in the next two */
    guint64 mapper_rss, mapper_shared_huge;
} HeldFile;

/* The counters that tell of a change. */
typedef struct {
    guint64 host, faults;
    guint64 mapped, most_mapped, huge, most_huge; /* of the tree, and of its largest process */
} Signs;

typedef struct {
    guint64 unix_ns, grown;
    guint64 written; /* by the tree, and not to storage */
    guint64 ahead;   /* of `grown`: what may have been written after `written` was read */
} Mark;

struct Census {
    guint64 start_unix_ns;
    char *job;
    RamDevices *devices;
    GHashTable *files;  /* of HeldFile, by id */
    GHashTable *shares; /* of CensusShare, by pid */
    guint claims;
    CensusTotal total;
    guint64 carried; /* total.bytes, as of the latest look */
    guint64 exposed;
    Signs signs;
    GHashTable *mappings; /* arrays of RamMapping, by pid */
    Signs listed;         /* when those were read */
    guint64 grown;        /* all that the files in reach have gained */
    Mark marks[2];        /* of the last two censuses */
    Budget budget, settled_budget;
    guint64 mild_ns; /* when a change that is probably not the tree's is worth a census */
};

/* Adds it if it is new. */
HeldFile *census_file(Census *census, RamFileId id);

/*
 * Fills in each file's `now`, from the census's mappings among others. `written` and `mapped` are
 * the tree's totals at the latest look.
 */
void census_search(Census *census, const Watcher *watcher, guint64 written, guint64 mapped);
/* Reads the mappings anew, which costs a walk of the page tables. */
void census_list_mappings(Census *census, const Watcher *watcher);

static inline gboolean ids_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(RamFileId)) == 0;
}

/* Private huge pages are anonymous, and no part of the file that they were mapped from. */
static inline RamFileId owner_of(const RamMapping *mapping)
{
    gboolean is_apart = mapping->is_huge && mapping->is_private;
    return (RamFileId){is_apart ? ~mapping->id.device : mapping->id.device, mapping->id.inode};
}

static inline guint64 weight_of(const RamMapping *mapping)
{
    return mapping->is_huge ? mapping->rss : mapping->pss;
}

/* Its shared memory without the agent's, and as much of other files as it may have locked. */
static inline guint64 mapped_by(const WatchedProcess *process)
{
    const ProcMemory *memory = &process->memory;
    return excess_of(memory->shared, process->agent_bytes) +
           MIN(memory->locked, excess_of(proc_mapped(memory), memory->shared));
}
