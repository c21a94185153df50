/* The heap of the chosen processes at a row of moments. The profile needs all_series. */
#pragma once

#include "profile/query.h"

/* `heap` has the samples of that moment, for any function that takes a metric. It lives for the
 * call. */
typedef void (*HeapFound)(guint64 time_ns, const Metric *heap, gpointer data);

/* The length of the time that it covers, from the profile's from_ns. */
guint64 timeline_length(const Profile *profile);

/*
 * Cuts the time into `count` equal parts, and calls `found` for the moment in each at which the
 * heap was largest. Several recordings follow one another.
 */
void timeline_of_heap(Query *query, guint count, HeapFound found, gpointer data);
