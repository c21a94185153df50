/* Moves what changed in an agent's threads and tallies into the journal. */
#pragma once

#include "agent/settings.h"
#include "collect/journal.h"
#include "collect/segment_view.h"

typedef struct Drain Drain;

/* Borrows `view`, `journal` and `settings`. */
Drain *drain_new(SegmentView *view, Journal *journal, const AgentSettings *settings, guint32 image);

/* While the image runs, as process `pid`. */
void drain_changes(Drain *drain, pid_t pid);

/* Takes the last changes, ends the threads and frees the drain. */
void drain_finish(Drain *drain, guint64 end_ns);
