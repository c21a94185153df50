/* Who needs whom in one MPI world. Its size and cost are about linear in ranks and operations. */
#pragma once

#include "analysis/hangs/message_counts.h"

/* A rank, one of its calls, an operation of that, or a set of ranks. */
typedef struct WaitNode {
    const WorldRank *rank;         /* NULL for a set */
    const MpiCall *call;           /* NULL for a rank too */
    const MpiOperation *operation; /* NULL for a call too */
    GPtrArray *needs, *needed_by;  /* the first that it needs is the surest */
    gboolean needs_all;            /* else one will do */
    gboolean is_free;              /* it may go on, by itself or once others have */
    guint freed;                   /* of `needs` */

    /* Of operations. */
    gboolean is_matched; /* the other side is there, so data may be on its way */
    gboolean was_passed; /* a collective that some member has left behind */
    const struct WaitNode
        *unlike; /* another's collective of that number, by another call or root */
} WaitNode;

typedef struct {
    GPtrArray *nodes; /* the first are the ranks, in their order */
    MessageCounts *counts;
} WaitGraph;

/* Borrows the world. The nodes that are not free then are finished or deadlocked. */
WaitGraph *wait_graph_new(const Profile *profile, const World *world);
void wait_graph_free(WaitGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitGraph, wait_graph_free)
