/* What a thread is doing, as far as its stack tells. */
#pragma once

#include "profile/profile.h"

typedef enum {
    ACTIVITY_COMPUTE,
    ACTIVITY_MPI,
    ACTIVITY_OPENMP_WAIT,
    ACTIVITY_IO,
    ACTIVITY_SLEEP,
    ACTIVITY_NO_CORE,   /* it would compute, but other threads have the cores */
    ACTIVITY_MPI_SETUP, /* MPI_Init and MPI_Finalize */
    ACTIVITY_COUNT,
} Activity;

/* Of their times in JSON, for the ranks view and the page alike. */
extern const char *const activity_keys[ACTIVITY_COUNT];

typedef struct {
    const Frame *user;      /* the program's innermost frame outside MPI; NULL if it has none */
    const Frame *leaf;      /* the innermost frame that is no marker of waiting */
    const char *mpi_call;   /* the outermost; NULL outside MPI */
    FrameTraits mpi_traits; /* of that call */
    const Location *region; /* the call that opened the outermost OpenMP region, or NULL */
    const Frame *body;      /* the program's first frame under that call, or NULL */
    gboolean is_in_body;    /* of an OpenMP region, even if that call was not seen */
    Activity activity;
} StackState;

/* The name of an MPI call of which no frame tells more. */
#define MPI_UNNAMED "[MPI]"

/* One for each of the profile's stacks, for the caller to free. */
StackState *profile_stack_states(const Profile *profile);

static inline gboolean is_in_team(const StackState *state)
{
    return state->region || state->is_in_body || state->activity == ACTIVITY_OPENMP_WAIT;
}

static inline gboolean activity_is_mpi(Activity activity)
{
    return activity == ACTIVITY_MPI || activity == ACTIVITY_MPI_SETUP;
}
