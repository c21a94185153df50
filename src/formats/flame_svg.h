/* Lays a flame graph out as SVG. What its colours and figures mean is the caller's to say. */
#pragma once

#include "formats/flame_tree.h"

#include <stdio.h>

typedef struct {
    const char *class, *colour; /* of several classes, the first gets the colour, if any */
    const char *meaning;        /* NULL: the legend shows it without words */
} Swatch;

/* All text is printable. */
typedef struct Flame {
    const GArray *tree;
    gboolean has_base;
    const char *title, *subtitle;
    const GPtrArray *notes;
    const Swatch *legend; /* the last has no class */
    /* The caller of these frees their results. */
    char *(*classes_of)(const struct Flame *flame, const FlamePath *path);
    char *(*figures_of)(const struct Flame *flame, const FlamePath *path);
    const Metric *metrics[SIDE_COUNT];
    guint64 largest_change;
} Flame;

void flame_svg_write(const Flame *flame, gboolean with_script, FILE *file);
