/* Moves what changed in an agent's segment into the journal. */
#pragma once

#include "agent/shared/settings.h"
#include "collect/journal/thread_record.h"
#include "collect/segment/view.h"

typedef struct Drain Drain;

/* Borrows its arguments. The image's record must have been written. */
Drain *drain_new(SegmentView *view, Journal *journal, const AgentSettings *settings, guint32 image,
                 const char *executable);

/* Takes what cannot wait for a flush: crashes, errors, the trace and the parts of MPI. */
void drain_urgent(Drain *drain);
/* Takes all, while the image runs as process `pid`. */
void drain_changes(Drain *drain, pid_t pid);

/* Adds to the journal's moment the live memory of the stacks where that has changed much. */
void drain_levels(Drain *drain);

/* A sampled block or a mapping, with the journal's ids of its owner. */
typedef struct {
    guint64 address, size, weight;
    guint32 flags;
    gboolean is_sample;
    guint32 thread, region, stack;
} LiveBlock;

/* An array of those that there are now, for the caller to free. */
GArray *drain_live_blocks(Drain *drain);

/* The journal's id, or 0 if no thread is known yet. */
guint32 drain_first_thread(const Drain *drain);

/* Appends a LiveThread for each live thread. */
void drain_list_threads(Drain *drain, GArray *live_threads);

/* Takes the last changes, ends the threads and frees the drain. */
void drain_finish(Drain *drain, guint64 end_ns);
