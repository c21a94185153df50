/* What --syscalls adds to a profile, besides its two metrics. */
#pragma once

#include <glib.h>

/* Calls from one stack, whose leaf names them, on one file and with one outcome. */
typedef struct {
    guint32 thread, stack;
    const char *file, *error; /* or NULL */
    guint64 calls, ns, read_bytes, written_bytes;
} SyscallTotal;

typedef enum {
    LINE_CALL,
    LINE_SIGNAL,
    LINE_END, /* of a process */
} SyscallLineKind;

/* A line of the log. It owns its lists. */
typedef struct {
    SyscallLineKind kind;
    guint32 thread, stack;
    guint64 time_ns, ns;
    const char *text; /* of a signal or an end; of a call, its result if that is an address */
    char **arguments, **argv; /* the second is NULL but for an exec */
    gboolean has_result;
    gint64 result;
    const char *error; /* or NULL */
} SyscallLine;
