/* Who owns which pages outside the heap: the program's own mappings, static data, stacks, and we.
 */
#pragma once

#include "agent/agent.h"

/* `counts` if its bytes are in use, and not only reserved. The thread must be marked busy. */
void mappings_add(uintptr_t address, size_t size, Ref tally, uint32_t flags, bool counts);

/* Cuts a range out of whatever it overlaps. Returns one of the blocks that it met. */
Block mappings_remove(uintptr_t address, size_t size);

/* For memory that has a marker as its stack. They do nothing where the heap is not measured. */
void mappings_label(uintptr_t address, size_t size, FrameMarker marker);
void mappings_label_plugin(uintptr_t address, size_t size);
void mappings_unlabel(uintptr_t address);
void mappings_unlabel_unloaded_plugins(void);
