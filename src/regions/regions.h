/* The entry points for names that do not end with NUL. */
#pragma once

#include "assay.h"

#pragma GCC visibility push(hidden)

void region_begin(const char *name, size_t length);
void region_end(const char *name, size_t length);
assay_timer *timer_get(const char *name, size_t length);
void mark_take(const char *label, size_t length);

static inline size_t length_of(const char *name)
{
    return name ? __builtin_strlen(name) : 0;
}

#pragma GCC visibility pop
