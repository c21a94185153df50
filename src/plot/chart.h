/* One chart, which is drawn as SVG or as text. Its strings may hold any bytes, and are its own. */
#pragma once

#include "plot/axis.h"

#include <stdio.h>

#define CHART_COLOURS 6
#define CHART_DASHES 4

typedef struct {
    double x, y;
} Vertex;

typedef struct {
    char *name;
    GArray *vertices; /* at least one, all finite. In a stack, y includes the curves before */
    double highest;   /* of its own values */
    guint colour, dash;
    gboolean is_named; /* or else it is one of a crowd, in grey */
} Curve;

typedef struct {
    char *title, *subtitle;
    Axis x, y;
    GPtrArray *curves;
    gboolean is_stacked; /* then all curves have the same x, which never falls */
    guint crowd;         /* the number of curves that are not named */
} Chart;

Chart *chart_new(void);
void chart_free(Chart *chart);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chart, chart_free)

/* Takes over `name` and `vertices`. */
Curve *chart_add_curve(Chart *chart, char *name, GArray *vertices);
/*
 * Stacks the curves, finds the axes' ranges, and chooses styles. Curves come in runs of
 * `run_length`, such as the variables of one input; equals in different runs share a colour.
 */
void chart_complete(Chart *chart, guint run_length);

static inline Vertex curve_at(const Curve *curve, guint index)
{
    return g_array_index(curve->vertices, Vertex, index);
}

/* Each takes a Chart, and fits Output.write. */
void chart_write_svg(gconstpointer data, FILE *file);
void chart_write_text(gconstpointer data, FILE *file);
