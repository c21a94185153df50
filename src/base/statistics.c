#include "base/statistics.h"

#include <math.h>

/* Past this, t changes only in its fourth decimal. */
#define MOST_DEGREES 5000
#define BISECTIONS 40

Spread spread_of(const double *values, guint count)
{
    Spread spread = {.min = NAN, .max = NAN};
    double squares = 0;
    for (guint i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        double step = values[i] - spread.mean;
        spread.mean += step / ++spread.count;
        squares += step * (values[i] - spread.mean);
        spread.min = fmin(spread.min, values[i]);
        spread.max = fmax(spread.max, values[i]);
    }
    spread.mean = spread.count ? spread.mean : NAN;
    spread.deviation = spread.count > 1 ? sqrt(squares / (spread.count - 1)) : NAN;
    return spread;
}

/* The mass within t = sqrt(degrees) * tan(angle): for whole degrees, a finite series. */
static double mass_within(double angle, guint degrees)
{
    gboolean is_odd = degrees % 2 != 0;
    double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
    for (guint power = is_odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / G_PI_2 : sin(angle) * sum;
}

double student_t(guint degrees)
{
    degrees = MIN(degrees, MOST_DEGREES);
    double low = 0, high = G_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(mass_within(middle, degrees) < CONFIDENCE ? &low : &high) = middle;
    }
    return sqrt(degrees) * tan(low);
}

/*
 * Fieller's interval: every r for which a t-test takes the mean of a - r * b to be zero. What slows
 * both runs of a pair cancels in that difference.
 */
Ratio ratio_of_pairs(const double *a, const double *b, guint count)
{
    double pairs = 0, sum_a = 0, sum_b = 0;
    for (guint i = 0; i < count; i++) {
        if (isnan(a[i] + b[i]))
            continue;
        pairs++;
        sum_a += a[i];
        sum_b += b[i];
    }
    Ratio result = {sum_b > 0 ? sum_a / sum_b : NAN, NAN, NAN};
    if (pairs < 2 || isnan(result.ratio))
        return result;

    /* Around the estimate and in units of b's mean, so that no digits cancel. */
    double mean_b = sum_b / pairs, rest_rest = 0, rest_b = 0, b_b = 0;
    for (guint i = 0; i < count; i++) {
        if (isnan(a[i] + b[i]))
            continue;
        double rest = (a[i] - result.ratio * b[i]) / mean_b, off = b[i] / mean_b - 1;
        rest_rest += rest * rest;
        rest_b += rest * off;
        b_b += off * off;
    }
    double t = student_t((guint)pairs - 1), scale = t * t / (pairs * (pairs - 1));
    double curve = 1 - scale * b_b, slope = scale * rest_b;
    if (curve <= 0)
        return result;
    double reach = sqrt(slope * slope + curve * scale * rest_rest);
    result.low = fmax(0, result.ratio + (-slope - reach) / curve);
    result.high = result.ratio + (-slope + reach) / curve;
    return result;
}
