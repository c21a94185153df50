/* Makes the chart that the flags of `assay plot` ask for. */
#pragma once

#include "plot/chart.h"
#include "plot/plot_units.h"

/* Stands for every variable of a .mem file. */
#define ALL_VARIABLES "all"

typedef struct {
    const char *x;
    char **y; /* at least one; the list ends with NULL */
    const PlotUnit *x_unit,
        *y_unit; /* NULL: prmon_plot.py's, without a warning if it does not suit */
    gboolean is_stacked, is_diff;
} PlotRequest;

/* `inputs` holds Readings. What the user should know is added to the warnings of the first. */
Chart *compose_chart(const PlotRequest *request, const GPtrArray *inputs, GError **error);
