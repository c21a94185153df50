/* The counters in the segment, found by (thread, context, stack) in hash tables that only grow. */
#pragma once

#include "agent/agent.h"

/*
 * The calling thread's tally for this stack, made if need be. In a full segment it is the tally of
 * FRAME_DROPPED, and failing even that, 0.
 */
Ref tallies_find(TallyKind kind, const Frame *leaf_first, uint32_t length);

/* Only the node of the stack's leaf, or 0. It draws on the segment's reserve. */
Ref tallies_crash_stack(const Frame *leaf_first, uint32_t length);
