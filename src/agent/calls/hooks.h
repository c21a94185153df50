/* The functions that instrumented code calls, and those that they stand in front of. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* The file of each CPU defines these two. They count, then jump on with all registers intact. */
void hook_mcount(void);
void hook_fentry(void);
extern void (*next_mcount)(void), (*next_fentry)(void);
extern bool hooks_have_started; /* and so those two are set */

/* Runs work(argument), which may call libc, and restores the vector registers. */
void hooks_keep_vectors(void (*work)(const void *), const void *argument);

/*
 * Starts the agent for a call that comes before its constructor, unless the loader is still
 * relocating, as it is for the resolver of an IFUNC. Keeps the vector registers.
 */
void hooks_start_early(void);

#pragma GCC visibility pop
