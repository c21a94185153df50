/* Perf events that send the calling thread its sampler's signal, and only from user code. */
#pragma once

#include "agent/core/threads.h"

/* Its ring is NULL if it failed, which is reported. */
PerfSource perf_source_open(uint32_t type, uint64_t config, uint64_t period);

/*
 * A clock of the thread's CPU time that the user did not ask for. So it takes none of the program's
 * descriptors, risks no seccomp filter, keeps to a share of ulimit -l, and fails in silence.
 */
PerfSource perf_source_open_unasked(uint64_t period_ns);

void perf_source_close(PerfSource *source);

/* All that there have been; and those since the last call of the second. */
uint64_t perf_source_overflows(const PerfSource *source);
uint64_t perf_source_take(PerfSource *source);
