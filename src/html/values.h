/* Values by lane, region, interval and path, and the tables that a page is given of them. */
#pragma once

#include "html/dimensions.h"
#include "html/paths.h"

#define TIME_PARTS 64

typedef struct {
    guint32 region, interval, path;
    gint64 amount; /* below 0 only where it is the change of a level */
} PageValue;

typedef struct {
    Dimensions *dimensions;
    Paths *paths;     /* NULL if a value's `path` is a plain number, which is never pruned */
    GPtrArray *lanes; /* of GArray of PageValue */
    gsize count;
    double weight;
} PageValues;

/* What a table tells apart. */
typedef struct {
    gboolean by_lane, by_time;
    guint time_parts; /* see dimensions_snap(); 0: the intervals stay as they are */
    gsize most_values;
} Resolution;

PageValues *page_values_new(Dimensions *dimensions, Paths *paths);
void page_values_free(PageValues *values);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PageValues, page_values_free)

void page_values_add(PageValues *values, guint32 thread, PageValue value);

/* Whether the metric's steps tell when all of it arose. */
gboolean metric_has_steps(const Metric *metric);

/* How many values a table would have before any pruning. */
gsize page_values_count(const PageValues *values, Resolution resolution);

/*
 * Fills `table`. Where a lane has more than its part of the values, its lightest paths become
 * [pruned] under their nearest caller that stays, so no total changes. Returns whether any did.
 */
gboolean page_values_put_table(const PageValues *values, Resolution resolution, json_t *table);
/* The same into a new member of `parts`, which it describes in a row of `names`. */
gboolean page_values_put_part(const PageValues *values, Resolution resolution, json_t *parts,
                              json_t *names);
