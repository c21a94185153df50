/* How fast the kernel's counters rose. The profile needs all_series, and has one recording. */
#pragma once

#include "profile/query.h"

#include <jansson.h>

/* Puts, under each counter's JSON key, what it gained in each of some equal parts of the time. */
void put_gains(json_t *object, const Query *query);
