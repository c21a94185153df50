/*
 * The steps from the ranks' sampled parts to mpi-wait and mpi-delay; see docs/internals. All of it
 * lives only during derive_mpi_waits(). Times are nanoseconds.
 */
#pragma once

#include "base/containers.h"
#include "profile/profile.h"

/* A part, with what the joining finds out about it. */
typedef struct {
    const MpiPart *part;
    const MpiSighting *sightings;
    double ahead;              /* of its times, over those of its world's common clock */
    double chance;             /* that it was kept along with a partner; 0 if it has none */
    guint32 host;              /* from 0, in its world */
    guint32 first_need, needs; /* the arrivals that it may have waited for */
} Party;

/* The parties of one operation: a send and then its receive, or a collective's, any root first. */
typedef struct {
    Party **parties;
    guint count;
} JoinedOperation;

typedef struct {
    const Party *party;
    double time; /* by the common clock */
    double chance;
} Arrival;

/* A sampled call, cut to the profile's range of time. */
typedef struct {
    const Party *own;  /* its party in the operation that it waited for the longest */
    Arrival last;      /* for which it waited, if it did */
    double from, to;   /* by its own clock */
    double chance;     /* that it is in the sample */
    double seen;       /* the share of its operations that are */
    double wait;       /* up to `last` */
    double stands_for; /* the waiting of all the calls like it */
} SampledCall;

static inline double common_time(const Party *party, double own_time)
{
    return own_time - party->ahead;
}

static inline guint64 whole_ns(double time)
{
    return time > 0 ? (guint64)MIN(time + 0.5, 0x1p62) : 0;
}

static inline Metric *metric_of(const Profile *profile, MetricId id)
{
    return profile->metrics->pdata[id];
}

/* Orders two structs by a member, unless they agree in it. */
#define ORDER_BY(a, b, member)      \
    if ((a)->member != (b)->member) \
    return COMPARE((a)->member, (b)->member)

/* mpi_clocks.c: adds to each party's `ahead` how far its host's clock is ahead of the others. */
void mpi_clocks_align(const GArray *operations, guint hosts);

/* mpi_join.c: of an array of Party, from one world. Gives an array of JoinedOperation. */
GArray *operations_join(GPtrArray *parties);
/* Appends to `calls` those that completed them, each thread's in order. The clocks must agree. */
void operations_find_calls(const Profile *profile, const GArray *operations, GArray *calls);

/* mpi_waits.c: fills mpi-wait, and makes the calls' `stands_for` add up to it. */
void waits_estimate(Profile *profile, GArray *calls, const GPtrArray *stuck_parts);

/* mpi_delays.c: fills mpi-delay. `parties` is an array of all. */
void delays_charge(Profile *profile, const GArray *calls, const GArray *parties);
