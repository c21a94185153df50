/* Finds the most specific of overlapping ranges of addresses, by binary search. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 start, end;
    guint owner;
} Piece;

/*
 * Pieces that do not overlap, in order, for the caller to unref. An address goes to the narrowest
 * of `ranges` that holds it, and among equals to the highest owner.
 */
GArray *pieces_flatten(const GArray *ranges);

/* NULL if none holds `address`. */
const Piece *pieces_find(const GArray *pieces, guint64 address);
