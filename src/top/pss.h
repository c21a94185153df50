/* Reads PSS within a budget, since it is slow to read and stalls the program meanwhile. */
#pragma once

#include "top/table.h"

#include <sys/types.h>

/* All zero: never read. */
typedef struct {
    pid_t pid;   /* under which /proc shows its memory */
    guint64 rss; /* now; 0 if there is nothing to read */
    guint64 tried_ns;
    guint64 pss, rss_then; /* at that try; pss is 0 if it failed */
} PssReading;

/* CPU time that may be spent. Large processes save up apart, so that they hold up no small one. */
typedef struct {
    gint64 credit_ns[2];
    guint64 credited_ns; /* 0 at first */
} PssBudget;

/* Reads those that it can afford, the stalest first. Reorders `readings`. */
void pss_refresh(PssBudget *budget, GPtrArray *readings, guint64 now);

/* An older reading is carried forward by what RSS has done since, as an estimate. */
Cell pss_cell(const PssReading *reading, guint64 now);
