/* Values by lane, region, interval and path, and the tables that a page is given of them. */
#pragma once

#include "html/paths.h"
#include "html/strands.h"

typedef struct {
    guint32 region, interval, path;
    gint64 value; /* below 0 only where it is the change of a level */
} Cell;

typedef struct {
    Strands *strands;
    Paths *paths;     /* NULL if a cell's `path` is a plain number, which is never pruned */
    GPtrArray *lanes; /* of GArray of Cell */
    gsize count;
    double weight;
} Cells;

/* What a table tells apart. */
typedef struct {
    gboolean by_lane, by_time;
    guint time_parts; /* see strands_snap(); 0: the intervals stay as they are */
    gsize most_cells;
} Detail;

Cells *cells_new(Strands *strands, Paths *paths);
void cells_free(Cells *cells);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cells, cells_free)

void cells_add(Cells *cells, guint32 thread, Cell cell);

/*
 * Fills `table`. Where a lane has more than its part of the cells, its lightest paths become
 * [pruned] under their nearest caller that stays, so no total changes. Returns whether any did.
 */
gboolean cells_put_table(const Cells *cells, Detail detail, json_t *table);
