/* The figures that several rules need, worked out once. Times are nanoseconds. */
#pragma once

#include "analysis/measures/balance.h"
#include "profile/totals.h"

/* With fewer, the error of a function's share passes five points. */
#define ENOUGH_SAMPLES 100

/* How one thread spent its time. */
typedef struct {
    guint64 cpu, no_core, blocked;
    guint64 locked; /* a part of `blocked` */
    gboolean works; /* it is no mere helper, such as MPI's own threads or a launcher */
} ThreadLoad;

/* A stack that the filter lets through. */
typedef struct {
    guint32 stack;
    Weight weight;
    const Frame *const *frames; /* the visible ones, root first */
    guint depth;
} CallPath;

typedef struct {
    Query *query;
    Totals totals;
    Balance *balance;        /* NULL if there is nothing to compare */
    gboolean has_all_stacks; /* no filter drops a part of a process's time */

    /* CPU time, or what an import has in its place, such as instructions; NULL if neither. */
    const Metric *work;
    Weight work_total;
    GArray *paths; /* of CallPath: those of `work` */

    ThreadLoad *loads; /* by thread index */
    GPtrArray *waits;  /* the samples of threads that work, while blocked or without a core */
    /* All of `work`, and the time for which threads that work were blocked. */
    guint64 effort;

    /* Private. */
    GPtrArray *strings, *frames;
    GArray *findings;
    const char *unjudged, *why_unjudged, *how_to_judge; /* see leave_unjudged() */
} Study;

/* Borrows the query. */
Study *study_new(Query *query);
void study_free(Study *study);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Study, study_free)

static inline const Metric *study_metric(const Study *study, MetricId id)
{
    return query_metric(study->query, id);
}

static inline const CallPath *study_path(const Study *study, guint index)
{
    return &g_array_index(study->paths, CallPath, index);
}

/* Whether shares of `work` can be trusted. */
gboolean study_has_enough_work(const Study *study);

/* Of the time in which the threads that work could run: the part in which they had no core. */
double study_no_core_share(const Study *study);
/* Past this share, waits are the machine's doing: a thread without a core holds up the others. */
#define MOST_NO_CORE 0.05
/* Whether that is passed, or one rank is the last for want of a core. */
gboolean study_lacks_cores(const Study *study);

/* Whether a chosen thread is known to be of one of several ranks, chosen or not. */
gboolean has_mpi_world(const Query *query);

/* For samples that have passed the filter. It lives as long as `frames` stays as it is. */
CallPath path_of(Query *query, const Metric *metric, guint32 stack, GPtrArray *frames);

/* Whether a wait ends in this marker. */
gboolean wait_is(const Study *study, const Sample *wait, const char *marker);
