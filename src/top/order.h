/* Chooses and orders the rows of a table. */
#pragma once

#include "top/outlook.h"

typedef struct {
    const Row *row;
    guint depth;
    guint64
        open_levels; /* bit N: a later row hangs from the same one as its ancestor at depth N+1 */
} Placed;

/* An array of Placed, which the caller frees. What is not known comes last in either direction. */
GArray *order_rows(const Table *table, PaneId pane, const Outlook *outlook);

/* Amounts sort from the highest, and names and ids from the lowest, unless reversed. */
gboolean order_is_falling(const Table *table, const PaneOutlook *outlook);
