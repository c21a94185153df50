/* Of repeated measurements. Values that are NAN are left out, and what cannot be told is NAN. */
#pragma once

#include <glib.h>

#define CONFIDENCE 0.95

typedef struct {
    guint count;
    double mean, min, max;
    double deviation; /* the sample's standard deviation */
} Spread;

Spread spread_of(const double *values, guint count);

typedef struct {
    double ratio;
    double low, high; /* NAN if the denominator may be zero, as far as the values show */
} Ratio;

/* The mean of `a` over that of `b`, where a[i] and b[i] were measured one after the other. */
Ratio ratio_of_pairs(const double *a, const double *b, guint count);

/* The t within which Student's distribution has CONFIDENCE of its mass. */
double student_t(guint degrees);
