/* How one problem's time changes with the number of its workers. Times are nanoseconds. */
#pragma once

#include "analysis/measures/efficiency.h"
#include "analysis/scaling/wall_parts.h"
#include "base/statistics.h"

/* The runs with one number of ranks and of threads. */
typedef struct {
    guint ranks, threads;
    GPtrArray *paths; /* of their recordings */
    GArray *walls;    /* of double, likewise */
    Spread wall;
    double speedup, efficiency;
    double no_core_share;  /* the highest */
    EfficiencyFactors pop; /* the sums over `pop_runs` of its runs, which have them */
    guint pop_runs;
    gboolean is_pop_estimated;
    /* Private. */
    GArray *parts; /* of all its runs that have them */
    guint divided; /* those runs */
} ScaleSize;

static inline double size_workers(const ScaleSize *size)
{
    return (double)size->ranks * size->threads;
}

/* What some code takes of the wall time at the smallest size and at the largest. */
typedef struct {
    WallKind kind;
    WallStep step;      /* the program's function; without one, the same as `inside` */
    const char *inside; /* the MPI call, marker or shared function that the time is in; or NULL */
    gboolean is_rest;   /* it is no code, or only starts or ends MPI */
    double base, ideal, largest;
    double waited; /* a part of `largest` */
    double noise;  /* the loss that sampling could explain */
} ScaleRow;

static inline double row_loss(const ScaleRow *row)
{
    return row->largest - row->ideal;
}

#define FORECAST_STEPS 2

typedef struct {
    double workers, wall, low, high;
} ForecastStep;

typedef struct {
    char *withheld; /* why there is none; or NULL */
    /* The wall time is fixed + varying / workers; if weak, fixed + varying * log2(workers). */
    double fixed, varying;
    ForecastStep steps[FORECAST_STEPS]; /* each twice as large, while the interval is of use */
    guint step_count;
} Forecast;

typedef struct {
    gboolean is_weak;
    GPtrArray *sizes; /* the smallest first */
    GArray *rows;     /* of ScaleRow, the greatest loss first; empty if stacks are lacking */
    Forecast forecast;
    GPtrArray *notes;
    /* Private. */
    GHashTable *run_ids, *first_functions;
    char *first_path, *first_program, **first_arguments;
} Scaling;

Scaling *scaling_new(gboolean is_weak);
void scaling_free(Scaling *scaling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scaling, scaling_free)

/*
 * Takes in a run, or notes why it is left out, and keeps nothing of its profile. `reference` is the
 * same for all runs, and may be one of them. Fails for a run of another program.
 */
gboolean scaling_add(Scaling *scaling, Query *query, Query *reference, GError **error);
/* Works out the figures. Fails unless there are two sizes. */
gboolean scaling_finish(Scaling *scaling, GError **error);

static inline const ScaleSize *scaling_base(const Scaling *scaling)
{
    return scaling->sizes->pdata[0];
}

static inline const ScaleSize *scaling_largest(const Scaling *scaling)
{
    return scaling->sizes->pdata[scaling->sizes->len - 1];
}

/* What perfect scaling would leave of the smallest size's times. */
static inline double scaling_ideal(const Scaling *scaling, double workers)
{
    return scaling->is_weak ? 1 : size_workers(scaling_base(scaling)) / workers;
}

static inline double scaling_efficiency(const Scaling *scaling, double workers, double wall)
{
    return scaling_base(scaling)->wall.mean * scaling_ideal(scaling, workers) / wall;
}

/* If weak, it counts the greater work too. */
static inline double scaling_speedup(const Scaling *scaling, double workers, double wall)
{
    return scaling_efficiency(scaling, workers, wall) * workers /
           size_workers(scaling_base(scaling));
}

/* For scaling.c: scaling_rows.c and forecast.c. */
void scaling_find_rows(Scaling *scaling);
Forecast forecast_of(const Scaling *scaling);
