/* The arguments of a stopped thread's calls, as far as DWARF locates them. */
#pragma once

#include "symbols/binary.h"
#include "unwind/arch.h"

typedef struct {
    Binary *binary;      /* NULL if the call's arguments are not wanted, or cannot be had */
    guint64 address;     /* in the file, inside the instruction */
    guint64 bias;        /* an address in memory, less the same address in the file */
    Registers registers; /* none is `saved`; the next call's stack pointer is this one's CFA */
} StoppedCall;

typedef struct {
    const StoppedCall *calls; /* innermost first, none left out */
    gsize call_count;
    const guint64 *vectors; /* the low word of each of the first call's ARCH_VECTOR_REGISTERS */
    /* Fails for memory of which there is no copy. */
    gboolean (*read)(guint64 address, void *out, gsize size, gpointer data);
    gpointer data;
} StoppedThread;

/*
 * `frame` counts the call's frames as binary_resolve() gives them. `value` is NULL if it is not
 * known, and "..." for an argument that is neither a scalar nor a pointer. Both live for the call.
 */
typedef void (*ArgumentFound)(gsize call, gsize frame, const char *name, const char *value,
                              gpointer data);

/* Calls `found` in the order of calls, frames and declarations. */
void arguments_find(const StoppedThread *thread, ArgumentFound found, gpointer data);
