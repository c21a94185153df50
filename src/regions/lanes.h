/* Writes timelines, for the library and for `assay export`. Nothing here depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#pragma GCC visibility push(hidden)

typedef enum {
    TRACE_PAJE,
    TRACE_CHROME,
} TraceFormat;

/* All names are printable. */
typedef struct {
    uint64_t start_ns, end_ns;
    const char *name;
    uint32_t depth; /* tells apart regions that begin and end together */
    bool is_free;   /* it need not nest with the others */
} Slice;

typedef struct {
    TraceFormat format;
    FILE *file;
} Lanes;

/* In this order: each name once, then any number of processes, each followed by its threads. */
void lanes_begin(Lanes lanes);
void lanes_declare(Lanes lanes, const char *name);
void lanes_add_process(Lanes lanes, uint32_t process, const char *title);
/* Sorts the slices. Free ones get as many lanes beside the thread's as they need. */
void lanes_add_thread(Lanes lanes, uint32_t process, uint32_t thread, const char *title,
                      Slice *slices, size_t count);
/* Processes are numbered from 0. No slice may end after `end_ns`. */
void lanes_end(Lanes lanes, uint32_t processes, uint64_t end_ns, uint64_t dropped_slices);

#pragma GCC visibility pop
