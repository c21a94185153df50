/* What can be measured on stacks. */
#pragma once

#include <glib.h>

typedef enum {
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_COUNT,
} MetricUnit;

typedef enum {
    METRIC_FLOW,  /* adds up over time */
    METRIC_LEVEL, /* belongs to one moment */
} MetricKind;

typedef struct {
    const char *name;
    MetricUnit unit;
    MetricKind kind;
    const char *title;
    const char *sum_caveat; /* what must be said of a sum over several processes, or NULL */
} MetricType;

/* In the order in which they are preferred as the default. */
typedef enum {
    METRIC_CPU,
    METRIC_HEAP_PEAK,
    METRIC_HEAP_LIVE,
    METRIC_ALLOCATED,
    METRIC_ALLOCATIONS,
    METRIC_TEMPORARY,
    METRIC_RESIDENT,
    METRIC_UNTOUCHED,
    METRIC_GROWTH,
    METRIC_OFF_CPU,
    METRIC_TIMERS,
    METRIC_LEAKED,
    METRIC_CALLS,
    METRIC_SYSCALL_TIME,
    METRIC_SYSCALLS,
    METRIC_TYPE_COUNT,
} MetricId;

extern const MetricType metric_types[METRIC_TYPE_COUNT];
/* Those that only other tools' files bring. */
extern const MetricType live_blocks_type, samples_type;

/* Our name for one of pprof's types of value, such as inuse_space. Others come back. */
const char *metric_name_of_pprof(const char *name);

/* The metric that counts a perf event. It borrows `name`. */
MetricType metric_type_of_event(const char *name);

/* "nanoseconds", "bytes" or "count" */
const char *metric_unit_name(MetricUnit unit);
