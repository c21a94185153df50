/* A table as lines: a title, a heading and rows. */
#pragma once

#include "top/line.h"
#include "top/order.h"

#define UNLIMITED G_MAXINT

typedef struct {
    const Table *table;
    PaneId pane;
    GArray *placed; /* from order_rows() */
    gboolean has_title, has_focus;
    guint height; /* in rows of the table */
} Grid;

/* Brings the outlook's scrolling within what there is. */
void grid_lay_out(const Grid *grid, PaneOutlook *outlook, GPtrArray *lines, guint width);
