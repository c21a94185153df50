/* What ended a job that did not end by itself. */
#pragma once

#include "profile/query.h"

typedef enum {
    KILL_NONE,
    KILL_BY_OTHER, /* a SIGKILL that had nothing to do with memory */
    KILL_BY_KERNEL,
    KILL_BY_LIMIT, /* of --limit-memory */
} KillCause;

KillCause kill_cause(const Collector *collector);
/* Of the chosen ones, that which best explains the job's end; NULL if none was killed. */
const Collector *first_killed(const Query *query);

/* The part of its highest memory that its limit does not cover. */
guint64 memory_outside_limit(const Collector *collector);

typedef struct {
    const char *code;   /* in JSON */
    const char *words;  /* they follow "the job" */
    const char *advice; /* a sentence */
} CauseText;

/* Why the scheduler ended the job that this collector was part of; NULL if that is not known. */
const CauseText *stop_cause(const Collector *collector);

/* Up to its end, or else to the last data of its collector. */
guint64 process_life_ns(const Process *process);

/* By a signal of which we had no warning. */
gboolean was_struck(const Process *process);

/* NULL if none of the chosen threads crashed. */
const Crash *first_crash(const Query *query);

/* Those that have a chosen process. The caller frees the array. */
GPtrArray *chosen_collectors(const Query *query);
/* The first of those that passes the test; NULL if none does. */
const Collector *first_collector(const Query *query, gboolean (*passes)(const Collector *));
