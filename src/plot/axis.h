/* An axis of a chart: its range, its round ticks and their labels. */
#pragma once

#include <glib.h>

typedef struct {
    char *title;
    double least, most; /* of the values on it */
    gboolean is_whole;  /* ticks are whole numbers */
    gboolean is_clock;  /* values are Unix times */
    GPtrArray *labels;  /* for the values 0, 1, ...; or NULL */
} Axis;

/* An axis as it is drawn. Its ticks are at first, first + step, ... between low and high. */
typedef struct {
    const Axis *axis;
    double low, high;
    double first, step;
    guint ticks;
} Scale;

/* With about `parts` steps or fewer. The first ends at the last value; the second at a tick, and
 * has 0. */
Scale scale_across(const Axis *axis, guint parts);
Scale scale_up(const Axis *axis, guint parts);

static inline double scale_tick(const Scale *scale, guint index)
{
    return scale->first + index * scale->step;
}

/* From 0 to 1. */
static inline double scale_position(const Scale *scale, double value)
{
    return CLAMP((value - scale->low) / (scale->high - scale->low), 0, 1);
}

/* A number or a time of day, whatever labels the axis has. Results are the caller's to free. */
char *scale_tick_text(const Scale *scale, guint index);
/* "146,737", "1.25": all whole digits, and at least three in all. */
char *format_value(double value);
