/* Stacks of run-time addresses, which must wait for the list of libraries at the end of a file. */
#pragma once

#include "formats/import/mappings.h"

#define RAW_VALUES 4

typedef struct {
    guint first, depth; /* in the addresses; leaf first */
    guint64 values[RAW_VALUES];
} RawStack;

typedef struct {
    GArray *stacks, *addresses;
    /* Private. */
    IdTable ids; /* address -> location */
    GArray *locations;
} RawStacks;

RawStacks raw_stacks_new(void);
void raw_stacks_clear(RawStacks *raw);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RawStacks, raw_stacks_clear)

/* The stack lives until the next is begun. */
RawStack *raw_stacks_begin(RawStacks *raw);
/* Adds a caller to the last stack. */
gboolean raw_stacks_extend(RawStacks *raw, Source *source, guint64 address);

/* The profile's stack for one of them. Its addresses must lie inside their instructions by now. */
guint32 raw_stacks_place(RawStacks *raw, const RawStack *stack, Import *import, Mappings *mappings);
