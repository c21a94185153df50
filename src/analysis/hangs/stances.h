/* The ranks of each MPI world, and what each was doing when it was last seen. */
#pragma once

#include "analysis/measures/activity.h"
#include "base/units.h"
#include "profile/mpi_state.h"

/* Time enough for a message that has left its sender to arrive, on a crowded machine too. */
#define STANDSTILL_NS (NS_PER_SECOND / 2)

/* Those up to STANCE_BUSY can explain why others wait, and the first does so best. */
typedef enum {
    STANCE_DEAD,
    STANCE_STOPPED, /* by a signal or a debugger */
    STANCE_OUTSIDE, /* of MPI */
    STANCE_MISSING, /* the recording does not tell */
    STANCE_BUSY,    /* in a call that is young, or of which it is not known whom it needs */
    STANCE_WAITING,
    STANCE_FINISHED, /* it has called MPI_Finalize or exited with status 0 */
} Stance;

typedef struct {
    const Image *image; /* NULL if it is missing */
    Stance stance;
    const Thread *thread;       /* its first in MPI, or else its main one; or NULL */
    guint64 since_ns;           /* of the youngest call if it waits, or of its finish */
    gboolean died;              /* before the rest, also if that was while it waited */
    gboolean has_active_thread; /* that is outside MPI, and may yet call it */
} WorldRank;

typedef struct {
    GArray *ranks; /* of WorldRank, by rank */
    /* The latest time at which all ranks that wait are known to have been in their calls. */
    guint64 moment_ns;
} World;

/* Of World, for the caller to free. Those whose ranks cannot be told apart are left out. */
GPtrArray *survey_worlds(const Profile *profile, const StackState *states);

/* As mpi_call_of(), but NULL too if the thread has gone on to other work since a poll. */
const MpiCall *current_call(const StackState *states, const Thread *thread);

static inline WorldRank *world_rank(const World *world, guint rank)
{
    return &g_array_index(world->ranks, WorldRank, rank);
}
