/* The memory from which the search for leaks starts. */
#pragma once

#include "agent/capture.h"
#include "agent/check/procfs.h"
#include "agent/check/world.h"

#pragma GCC visibility push(hidden)

/* On an ending thread: libc keeps its stack for another, with all that it pointed to. */
void roots_end_thread(StackBounds stack);

/* Sorted, for the caller to free. Blocks may lie within them, and are no roots. It uses up
 * `maps->data`. */
Ranges roots_find(Maps *maps, World world);

#pragma GCC visibility pop
