/* The counted calls of MPI that a query lets through: by call, line, size and pair of ranks. */
#pragma once

#include "profile/query.h"

typedef enum {
    MPI_FIGURE_TIME,
    MPI_FIGURE_WAIT,
    MPI_FIGURE_CALLS,
    MPI_FIGURE_MESSAGES,
    MPI_FIGURE_BYTES,
    MPI_FIGURE_COUNT,
} MpiFigure;

extern const MetricId mpi_figure_metrics[MPI_FIGURE_COUNT];

/* One call, from one line or from all. */
typedef struct {
    const char *call;
    const Frame *frame; /* the user's line; NULL for all, and where the stack has none */
    gboolean is_setup;
    guint64 figures[MPI_FIGURE_COUNT];
    guint64 least_ns, most_ns; /* of the ranks' times */
    gint64 most_rank;
} MpiCallRow;

typedef struct {
    guint64 messages, bytes;
} MpiVolume;

typedef struct {
    guint32 from, to; /* world ranks */
    MpiVolume volume;
} MpiPair;

/* Waiting that a rank, or a function of all ranks, caused. */
typedef struct {
    guint64 delay_ns;
    gint64 rank;        /* of a function: the one with the most */
    const Frame *frame; /* the function with the most, at its costliest line; or NULL */
} MpiDelay;

/* Class 0 is for empty messages, and class n for those of 2^(n-1) bytes up to twice that. */
#define MPI_SIZE_CLASSES 64
#define MPI_NO_ROW G_MAXUINT32

typedef struct {
    Query *query;
    GArray *ranks; /* the chosen ones that started MPI; see base/ranges.h */
    guint rank_count;
    guint32 world_size;       /* the largest; 0 if the ABI is not known */
    const char *library;      /* or NULL */
    gboolean has_many_worlds; /* ranks of the same number are added up */

    GPtrArray *calls, *lines; /* of MpiCallRow, the longest time first, and set-up last */
    MpiVolume sizes[MPI_SIZE_CLASSES];
    GArray *pairs;                       /* the most bytes first */
    GPtrArray *late_ranks, *late_places; /* of MpiDelay, the most first */

    /* By stack: the index in `lines`, and in `late_places`. Only for the query's samples. */
    guint32 *line_of, *late_place_of;
} MpiAccount;

/* Borrows the query. A metric that was not measured adds nothing. */
MpiAccount *mpi_account_new(Query *query);
void mpi_account_free(MpiAccount *account);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MpiAccount, mpi_account_free)

/* MPI_NO_ROW if the sample has no size. */
guint32 mpi_size_class(const Profile *profile, const Sample *sample);
/* Fills in the ranks. FALSE if the sample has no peer in its world. */
gboolean mpi_pair_of(const Profile *profile, const Sample *sample, MpiPair *pair);
