/*
 * The tables of labels, metrics and series. The agent, the collector and the loader all follow
 * them, so there is no GLib here. docs/developing.md shows how to add a row.
 */
#pragma once

#include <stdint.h>

/* What a sample can be told apart by. A recording holds the row's number, so new ones come last. */
#define LABELS(ROW)       \
    ROW(REGION, "region") \
    ROW(PATH, "path")     \
    ROW(PEER, "peer")     \
    ROW(ERRNO, "errno")   \
    ROW(DEVICE, "device") \
    ROW(SIZE, "size")

#define LABEL_ID(id, name) LABEL_##id,
typedef enum {
    LABELS(LABEL_ID) LABEL_COUNT
} LabelId;

/* A metric's mask has this bit if its samples are kept apart by that label. */
#define KEPT_BY(label) (1u << LABEL_##label)

typedef enum {
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_COUNT,
} MetricUnit;

typedef enum {
    METRIC_FLOW,  /* adds up over time */
    METRIC_LEVEL, /* belongs to one moment */
} MetricKind;

typedef enum {
    METRIC_IS_SAMPLED = 1, /* the stored values count samples, which share a total */
    METRIC_IS_OF_HEAP = 2, /* its stacks lead to an allocation */
    METRIC_IS_SCANNED = 4, /* it is stored only in a Scan, and is about that moment */
    METRIC_NAMES_CALL = 8, /* a stack's leaf is a marker that names the call */
    METRIC_IS_HOOKED = 16, /* every agent counts it, whatever the options of the run */
    METRIC_IS_OF_MPI = 32,
    METRIC_OF_MPI_CALLS = METRIC_IS_OF_MPI | METRIC_NAMES_CALL,
} MetricFlag;

/* A peer is a world rank, and a size the highest power of two in it, or 0; both in decimal. */
#define KEPT_AS_MPI (KEPT_BY(REGION) | KEPT_BY(PEER) | KEPT_BY(SIZE))

/* In place of a number: the loader works the metric out from other records. */
#define DERIVED (-1)

/*
 * ROW(id, number in a recording, name, unit, kind, flags, labels, title)
 *
 * A number is never used again. Metrics are listed, and preferred as the default, in this order.
 * Those without a name serve other figures, and cannot be chosen.
 */
/* clang-format off */
#define METRICS(ROW) \
    ROW(CPU, 0, "cpu", NANOSECONDS, FLOW, METRIC_IS_SAMPLED, KEPT_BY(REGION), "CPU time") \
    /* What was live when the image's heap was largest so far. */ \
    ROW(HEAP_PEAK, 5, "heap-peak", BYTES, LEVEL, METRIC_IS_OF_HEAP, KEPT_BY(REGION), \
        "Heap at its peak") \
    ROW(HEAP_LIVE, 4, "heap-live", BYTES, LEVEL, METRIC_IS_OF_HEAP, KEPT_BY(REGION), \
        "Heap in use") \
    ROW(ALLOCATED, 2, "allocated", BYTES, FLOW, METRIC_IS_OF_HEAP, KEPT_BY(REGION), \
        "Bytes allocated") \
    ROW(ALLOCATIONS, 3, "allocations", COUNT, FLOW, METRIC_IS_OF_HEAP, KEPT_BY(REGION), \
        "Allocations") \
    /* Blocks freed before their thread's next allocation; with --heap exact. */ \
    ROW(TEMPORARY, 6, "temporary", COUNT, FLOW, METRIC_IS_OF_HEAP, KEPT_BY(REGION), \
        "Temporary allocations") \
    ROW(RESIDENT, 9, "resident", BYTES, LEVEL, METRIC_IS_OF_HEAP | METRIC_IS_SCANNED, \
        KEPT_BY(REGION), "In RAM") \
    ROW(UNTOUCHED, 10, "untouched", BYTES, LEVEL, METRIC_IS_OF_HEAP | METRIC_IS_SCANNED, \
        KEPT_BY(REGION), "Allocated but not in RAM") \
    ROW(GROWTH, DERIVED, "growth", BYTES, LEVEL, METRIC_IS_OF_HEAP, 0, \
        "Gained by memory that keeps rising") \
    ROW(OFF_CPU, 11, "off-cpu", NANOSECONDS, FLOW, 0, 0, "Time blocked") \
    ROW(MPI_TIME, 20, "mpi-time", NANOSECONDS, FLOW, METRIC_OF_MPI_CALLS, KEPT_AS_MPI, \
        "Time in MPI") \
    ROW(MPI_WAIT, DERIVED, "mpi-wait", NANOSECONDS, FLOW, METRIC_OF_MPI_CALLS, KEPT_AS_MPI, \
        "Waiting for a later rank") \
    /* The same time, on the threads that were late and the stacks that kept them. */ \
    ROW(MPI_DELAY, DERIVED, "mpi-delay", NANOSECONDS, FLOW, METRIC_IS_OF_MPI, 0, \
        "Waiting caused in other ranks") \
    ROW(MPI_CALLS, 21, "mpi-calls", COUNT, FLOW, METRIC_OF_MPI_CALLS, KEPT_AS_MPI, "MPI calls") \
    ROW(MPI_BYTES, 22, "mpi-bytes", BYTES, FLOW, METRIC_OF_MPI_CALLS, KEPT_AS_MPI, \
        "Bytes handed to MPI") \
    /* The times that those were handed over: a call may start no message, or several. */ \
    ROW(MPI_MESSAGES, 23, "mpi-messages", COUNT, FLOW, METRIC_OF_MPI_CALLS, KEPT_AS_MPI, \
        "Messages handed to MPI") \
    ROW(TIMERS, DERIVED, "timers", NANOSECONDS, FLOW, 0, KEPT_BY(REGION), \
        "Time in regions, of all threads") \
    ROW(LEAKED, DERIVED, "leaked", BYTES, LEVEL, METRIC_IS_OF_HEAP, 0, "Leaked") \
    /* A stored stack's root is the callee's return address, or [assay] if the agent called it. */ \
    /* Next comes the place where it called its hook, and with -finstrument-functions the */ \
    /* function that was entered, which may be inlined at that place. */ \
    ROW(CALLS, 15, "calls", COUNT, FLOW, 0, KEPT_BY(REGION), "Calls") \
    ROW(SYSCALL_TIME, DERIVED, "syscall-time", NANOSECONDS, FLOW, METRIC_NAMES_CALL, \
        KEPT_BY(PATH) | KEPT_BY(ERRNO), "Time in system calls") \
    ROW(SYSCALLS, DERIVED, "syscalls", COUNT, FLOW, METRIC_NAMES_CALL, \
        KEPT_BY(PATH) | KEPT_BY(ERRNO), "System calls") \
    ROW(SYSCALL_READ, DERIVED, NULL, BYTES, FLOW, METRIC_NAMES_CALL, \
        KEPT_BY(PATH) | KEPT_BY(ERRNO), "Read by system calls") \
    ROW(SYSCALL_WRITTEN, DERIVED, NULL, BYTES, FLOW, METRIC_NAMES_CALL, \
        KEPT_BY(PATH) | KEPT_BY(ERRNO), "Written by system calls") \
    /* A profile has it under the name of the run's --event. */ \
    ROW(EVENT, 1, NULL, COUNT, FLOW, METRIC_IS_SAMPLED, KEPT_BY(REGION), "Events") \
    /* With --heap exact. A profile has it in the samples of `allocated`. */ \
    ROW(LARGEST, 7, NULL, BYTES, LEVEL, 0, KEPT_BY(REGION), "The largest block so far") \
    ROW(MAPPED, 8, NULL, BYTES, LEVEL, 0, KEPT_BY(REGION), "Mapped by the program, and accessible") \
    /* Time under [no core]; without --off-cpu also that blocked, placed coarsely. */ \
    ROW(WAITS, 12, NULL, NANOSECONDS, FLOW, 0, 0, "Time off a core")
/* clang-format on */

#define METRIC_ID(id, ...) METRIC_##id,
typedef enum {
    METRICS(METRIC_ID) METRIC_TYPE_COUNT
} MetricId;

typedef struct {
    const char *name;
    MetricUnit unit;
    MetricKind kind;
    const char *title;
    unsigned flags, labels;
    int64_t number;
} MetricType;

/*
 * Figures that are read over time, of a process, of a collector's tree or of a device.
 *
 * ROW(id, number in a recording, name, unit, kind, title)
 *
 * The levels come first. A number below 100 is that of a field of Reading in recording.proto. A new
 * row takes one from 100 up, and is stored in that message's lists.
 */
/* clang-format off */
#define SERIES(ROW) \
    /* What a cgroup would charge and could not drop; PSS or RSS where that is not known. */ \
    ROW(MEMORY, 6, "memory", BYTES, LEVEL, "Memory") \
    ROW(RSS, 3, "rss", BYTES, LEVEL, "RSS") \
    ROW(PSS, 4, "pss", BYTES, LEVEL, "PSS") \
    ROW(VSIZE, 2, "vsize", BYTES, LEVEL, "VSIZE") \
    ROW(SWAP, 5, "swap", BYTES, LEVEL, "Swap") \
    ROW(THREADS, 14, "threads", COUNT, LEVEL, "Threads") \
    ROW(PROCESSES, 15, "processes", COUNT, LEVEL, "Processes") \
    ROW(USER, 8, "user_ns", NANOSECONDS, COUNTER, "User time") \
    ROW(SYSTEM, 9, "system_ns", NANOSECONDS, COUNTER, "System time") \
    ROW(READ_CHARS, 10, "read_chars", BYTES, COUNTER, "Read") \
    ROW(WRITTEN_CHARS, 11, "written_chars", BYTES, COUNTER, "Written") \
    ROW(READ_BYTES, 12, "read_bytes", BYTES, COUNTER, "Read from storage") \
    ROW(WRITTEN_BYTES, 13, "written_bytes", BYTES, COUNTER, "Written to storage")
/* clang-format on */

#define SERIES_ID(id, ...) SERIES_##id,
typedef enum {
    SERIES(SERIES_ID) SERIES_COUNT,
    SERIES_FIRST_COUNTER = SERIES_USER,
} SeriesId;

typedef enum {
    SERIES_IS_LEVEL,   /* falls to 0 when its owner ends */
    SERIES_IS_COUNTER, /* only rises */
} SeriesKind;

typedef struct {
    const char *name; /* its key in JSON */
    MetricUnit unit;
    SeriesKind kind;
    const char *title;
    uint32_t number;
} SeriesType;

/* The rest is not in the agent. */
extern const char *const label_names[LABEL_COUNT];
extern const MetricType metric_types[METRIC_TYPE_COUNT];
extern const SeriesType series_types[SERIES_COUNT];

/* LABEL_COUNT and METRIC_TYPE_COUNT if there is none. */
LabelId label_named(const char *name);
MetricId metric_named(const char *name);
MetricId metric_numbered(uint32_t number);

/* "nanoseconds", "bytes" or "count" */
const char *metric_unit_name(MetricUnit unit);
