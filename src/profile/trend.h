/* How the metric `growth` came about in time. */
#pragma once

#include "profile/query.h"

/* A shorter run is all set-up. */
#define GROWTH_LEAST_RUN_NS 1000000000

/*
 * Whether most of `growth` is in programs that ran for much of this time. That of many brief ones,
 * as in a build, is given back as each ends, and does not add up to a trend.
 */
gboolean growth_is_lasting(Query *query, guint64 wall_ns);

typedef struct {
    guint64 bytes;
    guint64 filled; /* those of them that came into RAM in blocks which were allocated before */
    guint64 ns;     /* in which they were gained; at least 1 */
} Trend;

/* The frame that a stack is charged to, or NULL. */
typedef const Frame *(*ChargedFrame)(const GPtrArray *frames);

/* Of the stacks that are charged to the function of `site`, or with NULL of all. */
Trend growth_trend(Query *query, const Frame *site, ChargedFrame charged);

guint64 trend_per_second(Trend trend);
