/* Extrapolates the wall time by a straight line, over 1 / workers or, if weak, their logarithm. */
#include "analysis/scaling/scaling.h"
#include "base/containers.h"

#include <math.h>

#define LEAST_SIZES 3
/* A few runs may lie on the line by chance. So the scatter starts as if these had missed by this.
 */
#define ASSUMED_RUNS 2
#define ASSUMED_MISS 0.03
/* For each doubling past the largest size: costs that the runs are too small to show. */
#define DOUBT_PER_DOUBLING 0.05
/* Of a size's time, besides the error of its mean: with more, the model does not hold. */
#define MOST_MISS 0.05
#define MOST_HALF_WIDTH 0.5
#define MOST_STARVED 0.1

/* Each run is weighed so that its relative miss counts. */
typedef struct {
    double weight, mean_x, mean_y, spread_x, covariance;
    guint runs;
} Moments;

static double x_of(const Scaling *scaling, double workers)
{
    return scaling->is_weak ? log2(workers) : 1 / workers;
}

static Moments moments_of(const Scaling *scaling)
{
    Moments sums = {0};
    foreach(const ScaleSize, size, scaling->sizes) {
        double weight = size->wall.count / pow(size->wall.mean, 2);
        double dx = x_of(scaling, size_workers(size)) - sums.mean_x,
               dy = size->wall.mean - sums.mean_y, before = sums.weight;
        sums.weight += weight;
        sums.mean_x += dx * weight / sums.weight;
        sums.mean_y += dy * weight / sums.weight;
        sums.spread_x += dx * dx * weight * before / sums.weight;
        sums.covariance += dx * dy * weight * before / sums.weight;
        sums.runs += size->wall.count;
    }
    return sums;
}

static double wall_at(const Scaling *scaling, const Forecast *forecast, double workers)
{
    return forecast->fixed + forecast->varying * x_of(scaling, workers);
}

static double tolerance_of(const ScaleSize *size)
{
    const Spread *wall = &size->wall;
    return MOST_MISS * wall->mean + (wall->count > 1 ? 2 * wall->deviation / sqrt(wall->count) : 0);
}

static char *why_not_tried(const Scaling *scaling)
{
    guint distinct = 0;
    const ScaleSize *before = NULL;
    foreach(const ScaleSize, size, scaling->sizes) {
        distinct += !before || size_workers(size) > size_workers(before);
        before = size;
    }
    if (distinct < LEAST_SIZES)
        return g_strdup("that takes runs of three sizes or more");
    foreach(const ScaleSize, size, scaling->sizes)
        if (size->no_core_share > MOST_STARVED)
            return g_strdup_printf("the run with %.0f workers lacked cores", size_workers(size));
    const ScaleSize *largest = scaling_largest(scaling);
    foreach(const ScaleSize, size, scaling->sizes)
        if (!scaling->is_weak && size_workers(size) < size_workers(largest) &&
            largest->wall.mean > size->wall.mean + tolerance_of(size))
            return g_strdup_printf("%.0f workers are already slower than %.0f",
                                   size_workers(largest), size_workers(size));
    return NULL;
}

static char *why_contradicted(const Scaling *scaling, const Forecast *forecast)
{
    const ScaleSize *worst = NULL;
    double most = 0;
    foreach(const ScaleSize, size, scaling->sizes) {
        double miss = fabs(wall_at(scaling, forecast, size_workers(size)) - size->wall.mean);
        if (miss > tolerance_of(size) && miss / size->wall.mean > most) {
            most = miss / size->wall.mean;
            worst = size;
        }
    }
    return worst ? g_strdup_printf(
                       "%s misses the time of %.0f worker%s by %.0f%%",
                       scaling->is_weak ? "the same rise for each doubling" : "Amdahl's law",
                       size_workers(worst), size_workers(worst) > 1 ? "s" : "", 100 * most)
                 : NULL;
}

Forecast forecast_of(const Scaling *scaling)
{
    Forecast forecast = {.withheld = why_not_tried(scaling)};
    if (forecast.withheld)
        return forecast;
    Moments sums = moments_of(scaling);
    /* Neither part can be negative. Runs that would need that then miss the line. */
    forecast.varying = MAX(sums.covariance / sums.spread_x, 0);
    if (!scaling->is_weak)
        forecast.varying = MIN(forecast.varying, sums.mean_y / sums.mean_x);
    forecast.fixed = sums.mean_y - forecast.varying * sums.mean_x;
    if ((forecast.withheld = why_contradicted(scaling, &forecast)))
        return forecast;

    double squares = ASSUMED_RUNS * pow(ASSUMED_MISS, 2);
    foreach(const ScaleSize, size, scaling->sizes)
        foreach_value(const double, wall, size->walls)
            squares += pow(*wall / wall_at(scaling, &forecast, size_workers(size)) - 1, 2);
    guint degrees = ASSUMED_RUNS + sums.runs - 2;
    double scatter = student_t(degrees) * sqrt(squares / degrees);
    for (int i = 0; i < FORECAST_STEPS; i++) {
        double workers = ldexp(size_workers(scaling_largest(scaling)), i + 1);
        double wall = wall_at(scaling, &forecast, workers);
        double of_line =
            1 / sums.weight + pow(x_of(scaling, workers) - sums.mean_x, 2) / sums.spread_x;
        double half = scatter * sqrt(wall * wall + of_line) + (i + 1) * DOUBT_PER_DOUBLING * wall;
        if (half > MOST_HALF_WIDTH * wall)
            break;
        forecast.steps[forecast.step_count++] =
            (ForecastStep){workers, wall, wall - half, wall + half};
    }
    if (!forecast.step_count)
        forecast.withheld = g_strdup("the runs leave the time open by more than half; repeat them");
    return forecast;
}
