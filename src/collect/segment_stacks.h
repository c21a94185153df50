/* Translates a segment's call tree into the journal's, node by node as they are needed. */
#pragma once

#include "collect/journal.h"
#include "collect/segment_view.h"

typedef struct SegmentStacks SegmentStacks;

/* Borrows both. */
SegmentStacks *segment_stacks_new(SegmentView *view, Journal *journal);
void segment_stacks_free(SegmentStacks *stacks);

/* The journal's id for the stack whose leaf is `node`. */
guint32 segment_stacks_id(SegmentStacks *stacks, Ref node);
