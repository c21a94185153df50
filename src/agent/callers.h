/* The tally for the stack of whoever called a hook. The thread must be marked busy. Keeps errno. */
#pragma once

#include "agent/agent.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))

Ref callers_tally(TallyKind kind);

/*
 * The same, much faster for a stack that the thread has had before. `hint` helps to
 * find it again: the hook's CALLER.
 */
Ref callers_remembered_tally(TallyKind kind, uintptr_t hint);

/* When code may have been replaced, or the segment has. */
void callers_forget(void);
