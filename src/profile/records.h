/* What a run keeps besides samples. side_tables.c says which ids each of these holds. */
#pragma once

#include "profile/job.h"
#include "regions/shared.h"

/* A region of the program's is a stack too, of frames that have only its names. */
typedef struct {
    guint32 thread, region;
    guint64 calls, ns; /* with the regions inside it */
    gboolean is_free, is_open;
} Timer;

typedef struct {
    guint32 thread, region;
    guint64 start_ns, end_ns;
    gboolean is_free;
} TraceSlice;

typedef struct {
    const Image *image;
    const char *name;
    MarkFigures figures; /* its last readings are in order, the earliest first */
} Mark;

/* A stored change of a stack's live bytes. */
typedef struct {
    guint64 time_ns;
    gint64 bytes;
    guint32 thread, stack;
    gboolean is_mapping;
} HeapChange;

/* A sample of `growth`, with the time in which it was gained. */
typedef struct {
    guint32 thread, stack;
    guint64 bytes, from_ns, to_ns;
    gboolean is_filling; /* of blocks that were allocated before */
} Rise;

typedef enum {
    LINE_CALL,
    LINE_SIGNAL,
    LINE_END, /* of a process */
} SyscallLineKind;

/* A line of the log of --syscalls. It owns its lists. */
typedef struct {
    SyscallLineKind kind;
    guint32 thread, labels, stack;
    guint64 time_ns, ns;
    const char *text; /* of a signal or an end; of a call, its result if that is an address */
    char **arguments, **argv; /* the second is NULL but for an exec */
    gboolean has_result;
    gint64 result;
} SyscallLine;

typedef enum {
    PART_SEND,
    PART_RECEIVE,
    PART_ALL, /* of a collective that nobody leaves before the last has arrived */
    PART_FROM_ROOT,
    PART_TO_ROOT,
    PART_STUCK, /* no operation, but a call that never returned */
} PartKind;

/* One rank's part in a message or a collective. `MpiParts` in recording.proto tells more. */
typedef struct {
    guint32 thread, labels, stack; /* of the call that completed it; the stack is 0 if unseen */
    guint32 operations;            /* that this call completed */
    guint32 members, sightings;    /* it has that many rows of Profile.mpi_sightings */
    PartKind kind;
    gboolean is_root;
    const Image *image;
    const Thread *poster; /* or NULL */
    guint64 key, bytes;
    /* Times are moved by estimates and scaled. `since_ns` is negative if it is not known. */
    double chance, since_ns, posted_ns, from_ns, to_ns;
} MpiPart;

/* Where a thread was seen on its way to a part. */
typedef struct {
    guint32 thread, stack;
} MpiSighting;
