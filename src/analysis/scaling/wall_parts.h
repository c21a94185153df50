/*
 * Divides the wall time of one run among the code that it went to. Times are nanoseconds.
 *
 * Code has its mean time over the workers, and the time for which the others waited because some
 * had more of it. So a serial part has all the time that it took, and the parts add up to the run.
 */
#pragma once

#include "analysis/measures/counterparts.h"

#define WALL_DEPTH 8

typedef enum {
    WALL_FUNCTION,
    WALL_MPI,  /* the first step is the call */
    WALL_WAIT, /* for other threads; the first step is a marker */
    WALL_REST, /* of no code; the one step is a marker */
} WallKind;

/* The strings are interned, and so outlive the profile. */
typedef struct {
    const char *key; /* equal for one function in all runs */
    const char *name, *file, *module;
    guint32 line;
    FrameTraits traits;
} WallStep;

typedef struct {
    WallKind kind;
    guint depth;
    WallStep steps[WALL_DEPTH]; /* the program's own frames, the innermost first */
    double ns;
    double waited;  /* the part of that in which other workers waited for it */
    double samples; /* that it rests on; infinite if it was timed exactly */
    guint shorter;  /* private: the index plus 1 of the part without the last step, or 0 */
} WallPart;

typedef struct {
    guint ranks, threads; /* the threads that work at once in a rank */
    double no_core_share; /* of the workers' time outside MPI */
    const Image *image;   /* the one that works most in the first rank; NULL if there is none */
    GArray *parts;        /* of WallPart, for the caller to unref */
} WallDivision;

/* Of a profile with one recording. Functions get the keys that they have in `reference`. */
WallDivision divide_wall(Query *query, Query *reference, guint64 wall_ns);
