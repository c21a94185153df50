/* What some threads wait for in MPI, in a few rows however many ranks they are in. */
#pragma once

#include "profile/mpi_state.h"

/* Operations that differ at most in their peers, tags and numbers. */
typedef struct {
    const MpiOperation *first;
    const char *communicator;     /* its name, or NULL */
    GArray *ranks, *peers, *tags; /* see base/ranges.h; the last two are empty for any */
    gboolean has_offset;          /* several peers, each at `offset` from its rank, in a ring */
    gint64 offset;
    guint64 least_number, most_number;
} OperationRow;

/* From MpiCall to OperationRow. The caller frees the array. */
GPtrArray *operation_rows(const GPtrArray *calls);

/* "MPI_Recv from rank+1, tag 7, on MPI_COMM_WORLD". The caller frees these. */
char *describe_operation_row(const OperationRow *row);
char *describe_operation(const Image *image, const MpiOperation *operation);
char *describe_communicator(const char *name);
/* "rank 3", or "ranks 0,2-63" with the end of a long list left out. */
char *describe_ranges(const char *noun, GArray *ranges);
