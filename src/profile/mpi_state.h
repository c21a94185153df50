/* Where an image stood in MPI when the job was told to end, or at the end of the range of time. */
#pragma once

#include "profile/profile.h"

#define ANY_TAG (-1)

typedef enum {
    OPERATION_SEND,
    OPERATION_RECEIVE, /* or a probe */
    OPERATION_COLLECTIVE,
    OPERATION_OTHER, /* it is not known whom it needs */
} OperationKind;

typedef struct {
    OperationKind kind;
    const char *call; /* that began it */
    guint64 communicator;
    gint64 peer; /* a world rank, or NO_RANK for any. Of a collective, its root */
    gint64 tag;
    guint64 bytes;  /* 0 if that is not known */
    guint64 number; /* of a collective, on its communicator */
} MpiOperation;

typedef struct {
    const Thread *thread;
    guint32 stack; /* its leaf names the call; 0 if it was lost */
    guint64 since_ns;
    GArray *operations; /* that it waits for. Some may have completed since it began */
    gboolean needs_only_one, is_poll;
    gboolean is_partial; /* it waits for others too */
} MpiCall;

typedef struct {
    guint64 id;
    const char *name; /* or NULL */
    guint32 members;
    gboolean is_inter;
    guint64 collectives; /* that this rank has begun on it */
} MpiCommunicator;

typedef struct MpiState {
    GArray *calls;   /* of each thread that is in MPI */
    GArray *pending; /* the operations that no call waits for */
    gboolean is_pending_partial;
    guint64 later_calls; /* that were counted after this. One counts when it or its image ends */
    guint32 threads;     /* live ones that have called MPI */
    GHashTable *communicators; /* by GSIZE_TO_POINTER(id) */
} MpiState;

MpiState *mpi_state_new(void);
void mpi_state_free(MpiState *state); /* takes NULL too */

gboolean has_mpi_states(const Profile *profile);
/* NULL if it is not known. */
const MpiCommunicator *mpi_communicator(const Image *image, guint64 id);
/* NULL unless the thread is known to be in MPI. */
const MpiCall *mpi_call_of(const Thread *thread);
/* Up to when its state is known to have held. */
guint64 mpi_seen_ns(const Image *image);
/* For how long the call had lasted by then. */
guint64 mpi_call_age_ns(const MpiCall *call);
