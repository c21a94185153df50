/*
 * A program can reach its allocator without passing our hooks: by dlsym on a library's handle, from
 * a plugin with RTLD_DEEPBIND, or by another name, such as __libc_free. All of these end at the
 * allocator's own symbols, so those are pointed at the agent. Not safe in a signal handler.
 */
#pragma once

#include "agent/heap/heap.h"

#pragma GCC visibility push(hidden)

/* For the prelude. */
void bypass_close(const struct link_map *agent);

/* False if a table could not be written. */
bool bypass_is_closed(void);

/* The same for the namespace of a handle that dlsym is given, if dlmopen has made one. */
void bypass_close_namespace(void *handle);

/*
 * A trampoline stands in front of an allocator's function that no hook can replace: one of libc
 * behind a library that wraps it, of another namespace's libc, or an allocator's own, as mi_free.
 * It deals with the blocks that the agent knows, and passes all else on.
 */

typedef enum {
    PURPOSE_ALLOCATES,
    PURPOSE_MEASURES,
    PURPOSE_RESIZES_IN_PLACE,
    PURPOSE_FREES,
    PURPOSE_DELETES,
    PURPOSE_DELETES_ARRAY,
    PURPOSE_RESIZES,
    PURPOSE_RESIZES_WITH_FLAGS,
    PURPOSE_RESIZES_SOMEHOW, /* the block is the first or the second word; the rest is not known */
} TrampolinePurpose;

#define PURPOSE_BIT(purpose) (1u << (purpose))
#define PURPOSES_THAT_RELEASE (~0u << PURPOSE_FREES)

/* All take up to six words and return one. */
typedef void *AllocatorFunction(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
#define ALLOCATOR_WORDS 6

typedef struct {
    AllocatorFunction *real;
    TrampolinePurpose purpose;
} Trampoline;

static inline void *trampoline_call(const Trampoline *trampoline, const uintptr_t *words)
{
    return trampoline->real(words[0], words[1], words[2], words[3], words[4], words[5]);
}

/*
 * What is to stand in for this function, or NULL. `purposes` has a bit for each that is wanted.
 * `is_own` if `name` is what follows the allocator's own prefix.
 * Calls no libc, and is for one thread at a time.
 */
void *trampolines_make(const char *name, bool is_own, void *real, unsigned purposes);

bool trampolines_include(const void *function);

/* Does the work of every trampoline. The checker's replaces the profiler's, which is weak. */
void *trampolines_pass(const Trampoline *trampoline, uintptr_t *words, uintptr_t caller);

#pragma GCC visibility pop
