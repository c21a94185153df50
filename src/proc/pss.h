/*
 * RSS with shared pages counted once. PSS needs a walk of every page table, which stalls the
 * program's mmap; so the last walk is carried forward by the cheap counters of each look. Where in
 * doubt, pages are taken to be shared, so that an estimate sets no false peak.
 */
#pragma once

#include "proc/watcher.h"

#define PSS_WALK_NS_PER_MIB 7000
#define HUGE_PAGE (2 << 20)

/* Of a tree, in bytes. */
typedef struct {
    guint64 pss, rss, swap, vsize;
    guint64 doubt;   /* how far the tree's own doings may have taken PSS from that figure */
    guint64 exposed; /* what a process outside the tree could map too */
    gboolean has_faulted;
} PssEstimate;

PssEstimate pss_estimate(const Watcher *watcher);

/* Whether it is within 1%, unless processes outside the tree have changed it. */
static inline gboolean pss_holds(PssEstimate estimate)
{
    return estimate.doubt <= estimate.pss / 100;
}

/* Of one process, whose new shared pages count in full. */
guint64 pss_of(const WatchedProcess *process);
/* The same from its figures at a walk and now. */
guint64 pss_carry(guint64 pss, const ProcMemory *then, const ProcMemory *now);

/*
 * Walks all processes, since each one's share depends on the others'. Returns whether all could be
 * read. One that is closed to us keeps its estimate; but if `closed` is not NULL, that takes the
 * pid of the first, and its RSS stands in for its PSS.
 */
gboolean pss_walk_all(Watcher *watcher, pid_t *closed);

/* CPU time that may be spent. Large processes save up on their own, and hold up no small one. */
typedef struct {
    gint64 credit_ns[2];
    guint64 credited_ns; /* 0 at first */
} PssCredit;

/* Walks those that 1% of a core can pay for, the stalest first. */
void pss_walk_in_turns(Watcher *watcher, PssCredit *credit, guint64 now);
