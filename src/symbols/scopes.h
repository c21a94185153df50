/* Which functions, and which calls inlined into them, hold a set of addresses. */
#pragma once

#include "symbols/die.h"

typedef struct Scope {
    Dwarf_Die die;        /* a subprogram or an inlined subroutine */
    struct Scope *caller; /* what it is inlined into; NULL for a subprogram */
    guint64 entry;        /* the start of its first range */
} Scope;

/*
 * Walks `unit` once, and sets the zeroed `innermost[i]` for each of the rising `addresses` that is
 * in a function. The scopes belong to the array returned, which the caller unrefs.
 */
GPtrArray *scopes_find(DieReader *reader, Dwarf_Die *unit, const guint64 *addresses, gsize count,
                       Scope **innermost);
