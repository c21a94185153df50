/* This process's trace. */
#pragma once

#include "regions/lanes.h"
#include "regions/table.h"

#pragma GCC visibility push(hidden)

/* Adds a row at the top of `names` for each name that the trace may hold. */
void trace_list_names(assay_table *names);

/* With `zero_ns` of this host's monotonic clock as time 0. Returns how many slices were dropped. */
uint64_t trace_put_process(Lanes lanes, uint32_t number, const char *title, int64_t zero_ns);

#pragma GCC visibility pop
