/* The efficiencies of the POP Centre of Excellence: how much of a parallel job's time is work. */
#pragma once

#include "analysis/measures/study.h"

typedef struct {
    double load_balance;  /* mean useful time / the longest */
    double communication; /* the longest useful time / elapsed time */
    double parallel;      /* their product */
} EfficiencyFactors;

typedef struct {
    gboolean has_mpi, has_openmp; /* neither for a serial program, of which nothing else is set */
    const char *not_measured;     /* why not, or NULL; then the rest is set. It is static. */
    gboolean is_estimated;        /* samples stand in for some of the times */
    guint ranks, threads;         /* the latter of all ranks together */
    guint64 elapsed_ns;           /* without MPI_Init and MPI_Finalize */
    EfficiencyFactors whole;      /* from 0 to 1 */
    /* With both models, `whole` is their product. OpenMP's load balance may be above 1. */
    EfficiencyFactors mpi, openmp;
} Efficiency;

/* Of the study's ranks and range of time, in one recording. */
Efficiency efficiency_of(const Study *study);
