/* The kernel's figures for the chosen processes, within the profile's range of time. */
#pragma once

#include "profile/query.h"

typedef struct {
    guint64 wall_ns;
    guint64 usage[USAGE_COUNT];
    guint64 peak_memory; /* of the processes together, at one moment */
} Totals;

/* Recordings count as if run one after another: times add up, and peaks do not. */
Totals query_totals(const Query *query);

/*
 * The longest stored interval that an end of the range of time cuts, among the chosen processes.
 * 0 if none is cut, so that the range is exact.
 */
guint64 query_resolution(const Query *query);
/* Says that, if it is not 0. */
void query_note_resolution(const Query *query);

/*
 * The accounts that cover a recording's chosen processes: a collector's where all of its processes
 * are chosen, else theirs. The caller frees the array.
 */
GPtrArray *query_accounts(const Query *query, const Recording *recording);

/* For loaders. Keeps what lies in the range, and gives a counter a point at each of its ends.
 */
void range_add_point(const Profile *profile, Account *account, SeriesId id, Point point);

/* Of a counter, which rises evenly between readings, and then to `final` at the account's end. */
guint64 rise_in_range(const Profile *profile, const Account *account, SeriesId id, guint64 final);

/* timeline.c: the heap of the chosen processes at a row of moments. It needs KEEP_ALL_SERIES. */

/* `heap` has the samples of that moment, for whatever takes a metric. It lives for the call. */
typedef void (*HeapFound)(guint64 time_ns, const Metric *heap, gpointer data);

/* The length of the time that it covers, from the profile's from_ns. */
guint64 timeline_length(const Profile *profile);

/*
 * Cuts the time into `count` equal parts, and calls `found` for the moment in each at which the
 * heap was largest. Several recordings follow one another.
 */
void timeline_of_heap(Query *query, guint count, HeapFound found, gpointer data);
