#include "formats/import/pieces.h"

#include "base/containers.h"

#include <stdlib.h>

static int by_start(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const Piece *)a)->start, ((const Piece *)b)->start);
}

static int most_specific_first(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer data)
{
    const Piece *a = left, *b = right;
    int order = COMPARE(a->end - a->start, b->end - b->start);
    return order ? order : COMPARE(b->owner, a->owner);
}

GArray *pieces_flatten(const GArray *ranges)
{
    g_autoptr(GArray) sorted = g_array_copy((GArray *)ranges);
    g_array_sort(sorted, by_start);
    Piece *range = (Piece *)sorted->data;
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_autoptr(GSequence) begun = g_sequence_new(NULL);
    guint64 at = 0;
    for (guint next = 0; next < sorted->len || !g_sequence_is_empty(begun);) {
        if (g_sequence_is_empty(begun))
            at = range[next].start;
        for (; next < sorted->len && range[next].start <= at; next++)
            g_sequence_insert_sorted(begun, &range[next], most_specific_first, NULL);
        GSequenceIter *first = g_sequence_get_begin_iter(begun);
        const Piece *best = g_sequence_get(first);
        if (best->end <= at) {
            g_sequence_remove(first);
            continue;
        }
        guint64 end = next < sorted->len ? MIN(best->end, range[next].start) : best->end;
        g_array_append_vals(pieces, &(Piece){at, end, best->owner}, 1);
        at = end;
    }
    return pieces;
}

static int against_piece(const void *key, const void *element)
{
    guint64 address = *(const guint64 *)key;
    const Piece *piece = element;
    return address < piece->start ? -1 : address >= piece->end;
}

const Piece *pieces_find(const GArray *pieces, guint64 address)
{
    return pieces->len ? bsearch(&address, pieces->data, pieces->len, sizeof(Piece), against_piece)
                       : NULL;
}
