/* From registers to a stack in the segment's call tree. */
#pragma once

#include "agent/agent.h"
#include "agent/peek.h"

/* Room for one unwinding at a time. */
typedef struct {
    Unwinder unwinder;
    Peeker stack_reader, module_reader;
    Stack stack;
} Scratch;

/* A thread's own stack: from any pointer in this range up to its top, all is mapped. */
typedef struct {
    uintptr_t low, top;
} StackBounds;

/* Fills scratch->stack from a signal's context. Time inside the agent becomes FRAME_ASSAY. */
void capture_interrupted(Scratch *scratch, StackBounds bounds, const ucontext_t *context);

/* Fills scratch->stack with the callers of the hook in which it is called. */
void capture_callers(Scratch *scratch, StackBounds bounds);

extern void *__libc_stack_end;
