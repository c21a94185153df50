/* How the time of a parallel job is spread over its ranks and threads. Times are nanoseconds. */
#pragma once

#include "analysis/measures/activity.h"
#include "profile/query.h"

/* A rank's lead thread, or a member of its OpenMP teams. */
typedef struct {
    const Thread *thread;
    gboolean is_counted; /* its time in MPI is exact */
    guint64 busy;        /* outside MPI */
    guint64 useful;      /* of that, not waiting in OpenMP */
    guint64 in_hooks;    /* Assay's own time around the counted calls, and no part of `busy` */
} Worker;

/* A job without ranks is one rank, NO_RANK. */
typedef struct {
    gint64 rank;
    const char *host;
    guint64 time[ACTIVITY_COUNT]; /* of all its threads that work */
    guint threads;
    /* Of the thread that talks to MPI: its time outside MPI and inside, and that of MPI_Finalize.
     */
    guint64 busy, in_mpi, in_finalize;
    guint64 busy_no_core; /* a part of `busy` */
    guint64 peak_memory;
    GArray *workers; /* of Worker, the lead first */
} RankTimes;

/* One figure across the ranks. A rank that does not have it counts as 0. */
typedef struct {
    guint64 min, max, sum;
    gint64 max_rank;
    guint present; /* ranks that have it */
} RankSpread;

typedef struct {
    const FrameGroup
        *group; /* for a function's time, with that of the system libraries that it calls */
    const char *mpi_call; /* for a call's time */
    const Frame *frame;   /* in the function; or the calling one, if that is known */
    RankSpread spread;
    guint64 no_core; /* a part of the spread's sum */
} RankCost;

typedef struct {
    const Location *location; /* the call that opens it */
    /* A call that ends a function leaves no frame, so several regions may seem to be one. */
    const Frame *body; /* NULL if none was sampled */
    gboolean has_more_bodies;
    guint threads; /* the most in one process */
    guint64 work, wait;
    guint64 longest_work, mean_work; /* of a thread; each summed over the processes */
    guint64 solo_wait;               /* a part of `wait`: that for a Solo */
} OpenmpRegion;

/* Code in a region that one thread runs while the rest of its team waits, as in `omp single`. */
typedef struct {
    const Thread *thread; /* that ran the most of it */
    guint threads;        /* of the team */
    guint64 ns;
    const Frame *place; /* in the function that has the most of it, which is `place_ns` */
    guint64 place_ns;
} Solo;

typedef struct {
    GArray *ranks;     /* of RankTimes, in order */
    GArray *functions; /* of RankCost, the most time above the mean first */
    GArray *calls;     /* of RankCost, one for each call and calling line; the costliest first */
    GArray *regions;   /* of OpenmpRegion, the longest wait first */

    GArray *solos; /* of Solo, at most one for each region in each image */

    /* Not if they come from runs with different ranks. Then nothing below is set. */
    gboolean can_compare_ranks;
    /* The rank that is clearly the last, if any: for its work, or else for want of a core. */
    const RankTimes *awaited, *starved;
    guint64 mean_busy;
    guint64 saving;            /* of wall time, if the work were even */
    const FrameGroup *culprit; /* where most of its extra time goes; may be NULL */
    guint64 culprit_extra;
} Balance;

Balance *balance_new(Query *query);
void balance_free(Balance *balance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Balance, balance_free)

/*
 * The ranks that spend a good part of their lead over the awaited one in MPI, at the end or before.
 * The caller frees the set; see base/ranges.h.
 */
GArray *waiting_ranks(const Balance *balance);

/* The part of its life that lies between these times, and in the profile's range. */
guint64 thread_time_within(const Profile *profile, const Thread *thread, guint64 from_ns,
                           guint64 to_ns);

#define SAMPLE_NS 4e6

/* For balance.c. */
static inline gboolean is_unplaced(const StackState *state)
{
    return state->activity == ACTIVITY_NO_CORE && !state->user;
}

typedef struct {
    const Sample **samples; /* thread by thread */
    guint *starts;          /* by thread index, and one more */
    StackState *states;     /* by stack */
} ThreadTimes;

/* The caller frees its samples and starts. It borrows `states`. */
ThreadTimes sort_by_thread(Query *query, const MetricId *ids, guint count, StackState *states);
/* Arrays of threads, to unref. A launcher is left out, and so is what lacks `needed`, if given. */
GPtrArray *group_by_rank(const Query *query, const Metric *needed);

/* What makes a thread's samples outside MPI add up to the time that its counted calls leave. */
typedef struct {
    gboolean is_counted;
    guint64 outside, in_hooks; /* the second is no part of the first */
    guint samples;             /* see fitted_sample() */
    /* Private. */
    double on_core, off_core; /* factors */
    const Sample **sampled, **counted;
    guint sampled_count;
    const StackState *states;
    const Profile *profile;
} CountedFit;

/* `sampled` has CPU time and waiting, and `counted` has mpi-time. */
CountedFit fit_to_counts(const Query *query, const Thread *thread, const ThreadTimes *sampled,
                         const ThreadTimes *counted);

/* One of the thread's. Those of mpi-time take the place of what was sampled in MPI. */
Sample fitted_sample(const CountedFit *fit, guint index);

/* Sets its regions and solos. */
void balance_regions(Balance *balance, const Query *query, const ThreadTimes *times);

/* Gathers who ran which code in one region of one image. */
typedef struct SoloSearch SoloSearch;
SoloSearch *solo_search_new(void);
void solo_search_add(SoloSearch *search, const Thread *thread, const StackState *state, guint64 ns);
/*
 * `wait` is the team's in that region, and `uneven_wait` what its uneven totals of work would
 * cause. The time is 0 if there is no solo.
 */
Solo solo_search_find(const SoloSearch *search, guint threads, guint64 wait, guint64 uneven_wait);
void solo_search_free(SoloSearch *search);
