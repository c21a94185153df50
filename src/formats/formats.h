/* Other tools' formats. */
#pragma once

#include "profile/query.h"

#include <stdio.h>

typedef struct {
    const char *name;
    const char *summary;
    /* The query's metric was measured. Write errors are left on `file`, for the caller. */
    void (*write)(Query *query, FILE *file);
    Needs needs;
    gboolean binary;
    gboolean is_of_heap_history; /* and of no other metric */
    gboolean is_of_trace;        /* the same */
} Format;

/* The last is NULL. */
extern const Format *const formats[];
extern const Format folded_format, massif_format, pprof_format, paje_format, chrome_format;

/* NULL if there is none. */
const Format *format_named(const char *name);
