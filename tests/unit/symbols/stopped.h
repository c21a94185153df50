/* Lets a library's function fault in this process, and keeps its calls for arguments_find(). */
#pragma once

#include "symbols/arguments.h"

#define STOPPED_MOST_CALLS 32

typedef struct {
    StoppedThread thread;
    StoppedCall calls[STOPPED_MOST_CALLS]; /* only the library's have a binary */
    guint64 vectors[ARCH_VECTOR_REGISTERS];
    Binary *binary;
    guint64 stack_start;
    GBytes *stack;
} Stopped;

Stopped *stopped_new(const char *library, const char *function);
void stopped_free(Stopped *stopped);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stopped, stopped_free)

/* Such as "inner(a=1, b=?) outer(c=2)", for the frames that have arguments. */
char *stopped_describe(const Stopped *stopped);
