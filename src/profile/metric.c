#include "profile/metric.h"

const MetricType metric_types[METRIC_TYPE_COUNT] = {
    [METRIC_CPU] = {"cpu", UNIT_NANOSECONDS, METRIC_FLOW, "CPU time", NULL},
    [METRIC_HEAP_PEAK] = {"heap-peak", UNIT_BYTES, METRIC_LEVEL, "Heap at its peak",
                          "heap-peak adds up each process's own peak; they are not simultaneous"},
    [METRIC_HEAP_LIVE] = {"heap-live", UNIT_BYTES, METRIC_LEVEL, "Heap in use", NULL},
    [METRIC_ALLOCATED] = {"allocated", UNIT_BYTES, METRIC_FLOW, "Bytes allocated", NULL},
    [METRIC_ALLOCATIONS] = {"allocations", UNIT_COUNT, METRIC_FLOW, "Allocations", NULL},
    [METRIC_TEMPORARY] = {"temporary", UNIT_COUNT, METRIC_FLOW, "Temporary allocations", NULL},
    [METRIC_RESIDENT] = {"resident", UNIT_BYTES, METRIC_LEVEL, "In RAM", NULL},
    [METRIC_UNTOUCHED] = {"untouched", UNIT_BYTES, METRIC_LEVEL, "Allocated but not in RAM", NULL},
    [METRIC_GROWTH] = {"growth", UNIT_BYTES, METRIC_LEVEL, "Gained by memory that keeps rising",
                       NULL},
    [METRIC_OFF_CPU] = {"off-cpu", UNIT_NANOSECONDS, METRIC_FLOW, "Time blocked", NULL},
    [METRIC_TIMERS] = {"timers", UNIT_NANOSECONDS, METRIC_FLOW, "Time in regions, of all threads",
                       NULL},
    [METRIC_LEAKED] = {"leaked", UNIT_BYTES, METRIC_LEVEL, "Leaked", NULL},
    [METRIC_CALLS] = {"calls", UNIT_COUNT, METRIC_FLOW, "Calls", NULL},
    [METRIC_SYSCALL_TIME] = {"syscall-time", UNIT_NANOSECONDS, METRIC_FLOW, "Time in system calls",
                             NULL},
    [METRIC_SYSCALLS] = {"syscalls", UNIT_COUNT, METRIC_FLOW, "System calls", NULL},
};

const MetricType live_blocks_type = {"live-blocks", UNIT_COUNT, METRIC_LEVEL, "Blocks in use",
                                     NULL};
const MetricType samples_type = {"samples", UNIT_COUNT, METRIC_FLOW, "Samples", NULL};

const char *metric_name_of_pprof(const char *name)
{
    static const char *const names[][2] = {
        {"inuse_space", "heap-live"}, {"inuse_objects", "live-blocks"},
        {"alloc_space", "allocated"}, {"alloc_objects", "allocations"},
        {"space", "heap-live"},       {"objects", "live-blocks"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_equal(name, names[i][0]))
            return names[i][1];
    return name;
}

MetricType metric_type_of_event(const char *name)
{
    gboolean clock = g_str_equal(name, "cpu-clock") || g_str_equal(name, "task-clock");
    return (MetricType){name, clock ? UNIT_NANOSECONDS : UNIT_COUNT, METRIC_FLOW, name, NULL};
}

const char *metric_unit_name(MetricUnit unit)
{
    static const char *const names[] = {
        [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "count"};
    return names[unit];
}
