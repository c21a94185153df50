/* What the kernel says of a process, of all processes under one collector, or of a device. */
#pragma once

#include "recording/metrics.h"

#include <glib.h>

/* Of any figure or time. */
#define NOT_MEASURED G_MAXUINT64

/* Figures of the whole life. */
typedef enum {
    USAGE_USER,
    USAGE_SYSTEM,
    USAGE_PEAK_RSS, /* of the largest single process */
    USAGE_MINOR_FAULTS,
    USAGE_MAJOR_FAULTS,
    USAGE_VOLUNTARY_SWITCHES,
    USAGE_INVOLUNTARY_SWITCHES,
    USAGE_BLOCKS_IN,
    USAGE_BLOCKS_OUT,
    USAGE_COUNT,
} UsageId;

/* A value holds until the next point. */
typedef struct {
    guint64 time_ns, value;
} Point;

typedef struct {
    guint64 start_ns;
    guint64 end_ns; /* NOT_MEASURED if the recording stops first */
    guint64 usage[USAGE_COUNT];
    guint64 peak_memory;          /* see account_memory_floor() */
    GArray *series[SERIES_COUNT]; /* of Point, in order of time; NULL if there is none */
    guint64 latest[SERIES_COUNT]; /* what the last reading held; only with KEEP_ONLY_LATEST */
    guint64 latest_pss;           /* likewise, and carried forward if that reading had none */
} Account;

void account_init(Account *account);
void account_clear(Account *account);

/*
 * What its memory is known to have reached in the whole life, between readings too. Inputs that do
 * not say have their peak RSS for that.
 */
guint64 account_memory_floor(const Account *account);

/* As accounts_sum() counts it: the last reading, or 0 outside the account's life. */
guint64 account_level_at(const Account *account, SeriesId id, guint64 time_ns);

/* Of the points up to `keep_from_ns`, only the latest is kept. */
void account_add_point(Account *account, SeriesId id, Point point, guint64 keep_from_ns);

/* `values` is indexed by SeriesId, and lives for the call. */
typedef void (*MomentFound)(guint64 time_ns, const guint64 *values, gpointer data);

/*
 * Calls `found` with the sum over `accounts` at each moment from `from_ns` on at which any of them
 * was read. PSS, which is seldom read and goes stale, is given only at the moments of its readings.
 */
void accounts_sum(const GPtrArray *accounts, guint64 from_ns, MomentFound found, gpointer data);

/* These ignore a figure that is NOT_MEASURED. */
guint64 figure_sum(guint64 a, guint64 b);
guint64 figure_max(guint64 a, guint64 b);
