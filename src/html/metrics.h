/* The metrics of a page, with the stacks that it filters by itself. */
#pragma once

#include "profile/query.h"

#include <jansson.h>

/*
 * Adds the parts `strands`, `code`, `metrics`, and those that the last names. With `over_time`
 * they tell when each value arose, and `activity` and `heap` are among them.
 */
void put_metric_parts(json_t *parts, Query *query, gboolean over_time, gboolean with_source);
