/* Why an MPI job stood still when it was last seen, in words. The study owns them. */
#pragma once

#include "analysis/hangs/wait_graph.h"
#include "analysis/measures/study.h"

typedef enum {
    HANG_NONE,    /* no call is known to have lasted, and there are no words */
    HANG_WAITING, /* ranks wait, but there may be a way out */
    HANG_DEADLOCK,
} HangKind;

typedef struct {
    HangKind kind;
    const char *title, *evidence, *advice; /* whole sentences; only a deadlock has a title */
    const Frame *place;                    /* or NULL */
    gint64 rank;                           /* to look at first, or NO_RANK */
    guint64 from_ns, to_ns;                /* of a deadlock, as far as it was seen */
} Hang;

/* It is judged on all ranks, and told if a chosen one takes part. */
Hang hang_of(Study *study);

/* For hang.c and deadlock.c. */
Hang deadlock_in(Study *study, const World *world, const WaitGraph *graph);
/* NULL if its stack is lost. */
const char *name_of_call(const Study *study, const MpiCall *call);
/* The user's own line in that stack, or NULL. */
const Frame *place_in_stack(const Study *study, guint32 stack);
/* "MPI_Waitall for MPI_Irecv from rank 1, tag 7, on MPI_COMM_WORLD, in solve (solver.c:42)" */
const char *say_operation(Study *study, const WaitNode *node);
