/* The counters in the segment, found by thread, labels and stack in hash tables that only grow. */
#pragma once

#include "agent/core/arena.h"

/*
 * The calling thread's tally for this stack, made if need be. In a full segment it is the tally of
 * FRAME_DROPPED, and failing even that, 0.
 */
Ref tallies_find(MetricId metric, const PackedFrame *leaf_first, uint32_t length);

/* NULL where a label does not apply. The region is the thread's own, and is not given here. */
typedef struct {
    const char *of[LABEL_COUNT];
} LabelValues;

/*
 * The same for the stack of the calling thread's tally `place`, with one more leaf unless that is
 * 0. Copies the labels.
 */
Ref tallies_find_labelled(Ref place, PackedFrame leaf, MetricId metric, const LabelValues *labels);

/* Adds to such a tally. */
void tallies_count(Ref place, MetricId metric, uint64_t value, const LabelValues *labels);

/* Only the node of the stack's leaf, or 0. It draws on the segment's reserve. */
Ref tallies_crash_stack(const PackedFrame *leaf_first, uint32_t length);

/* callers.c: the tally for the stack of whoever called a hook. All of it keeps errno. */

/* All that a hook needs to do for a metric that IS_HOOKED. `hint` is its CALLER. */
void callers_count(uintptr_t hint, MetricId metric, uint64_t value, LabelValues labels);

/* For this and the next, the thread must be marked busy. */
Ref callers_tally(MetricId metric);

/*
 * The same, much faster for a stack that the thread has had before. `hint` helps to
 * find it again: the hook's CALLER.
 */
Ref callers_remembered_tally(MetricId metric, uintptr_t hint);

/* When code may have been replaced, or the segment has. */
void callers_forget(void);

/* Leaves this module's frames off the leaf of each stack: a sanitizer's allocator. */
void callers_skip_module(uint16_t id);

/*
 * mappings.c: who owns which pages outside the heap: the program's mappings, static data, stacks,
 * and we.
 */

/* `counts` if its bytes are in use, and not only reserved. The thread must be marked busy. */
void mappings_add(uintptr_t address, size_t size, Ref tally, uint32_t flags, bool counts);

/* Cuts a range out of whatever it overlaps. Returns one of the blocks that it met. */
Block mappings_remove(uintptr_t address, size_t size);

/* For memory that has a marker as its stack. They do nothing where the heap is not measured. */
void mappings_mark(uintptr_t address, size_t size, FrameMarker marker);
void mappings_mark_plugin(uintptr_t address, size_t size);
void mappings_unmark(uintptr_t address);
void mappings_unmark_unloaded_plugins(void);
