/* The units of prmon_plot.py. Its sizes go by steps of 1024, and are shown as such. */
#pragma once

#include "formats/import/readings.h"

#define PLOT_UNIT_NAMES "SEC, MIN, HOUR, B, KB, MB, GB, 1, % or AUTO"

typedef struct {
    const char *name;   /* as it is typed */
    const char *symbol; /* empty for a plain number */
    Quantity quantity;
    double size; /* in bytes or seconds */
} PlotUnit;

/* It suits every variable, and stands for the largest unit in which the figures stay readable. */
extern const PlotUnit automatic_unit;

/* In any case, by its name or its symbol. NULL if there is none. */
const PlotUnit *plot_unit_named(const char *name);

gboolean plot_unit_suits(const PlotUnit *unit, const Variable *variable);

/* `wanted` if it suits, and else the variable's own. `largest` is in bytes or seconds. */
const PlotUnit *plot_unit_for(const Variable *variable, const PlotUnit *wanted, double largest);
