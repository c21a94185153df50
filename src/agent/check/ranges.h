/* Lists of address ranges, in memory that the search for leaks does not look at. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

typedef struct {
    uintptr_t start, end;
} Range;

/* Starts zeroed. */
typedef struct {
    Range *items;
    size_t count, capacity;
    bool is_incomplete; /* there was no memory for one */
} Ranges;

/* Ignores an empty one. */
void ranges_add(Ranges *ranges, uintptr_t start, uintptr_t end);
void ranges_sort(Ranges *ranges);
void ranges_free(Ranges *ranges);

/* For a list that is sorted and has no overlaps. NULL if none holds the address. */
const Range *ranges_find(const Ranges *ranges, uintptr_t address);

/* Adds to `out` what `whole` covers and `holes` does not. Both are sorted; holes may overlap. */
void ranges_subtract(const Ranges *whole, const Ranges *holes, Ranges *out);

#pragma GCC visibility pop
