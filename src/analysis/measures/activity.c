#include "analysis/measures/activity.h"

const char *const activity_keys[ACTIVITY_COUNT] = {
    [ACTIVITY_COMPUTE] = "compute_ns",
    [ACTIVITY_MPI] = "mpi_ns",
    [ACTIVITY_OPENMP_WAIT] = "openmp_wait_ns",
    [ACTIVITY_IO] = "io_ns",
    [ACTIVITY_SLEEP] = "sleep_ns",
    [ACTIVITY_NO_CORE] = "no_core_ns",
    [ACTIVITY_MPI_SETUP] = "mpi_setup_ns",
};

static Activity activity_of_marker(const Frame *frame)
{
    return frame_is_marker(frame, MARKER_OPENMP_WAIT) ? ACTIVITY_OPENMP_WAIT
           : frame_is_marker(frame, MARKER_IO)        ? ACTIVITY_IO
           : frame_is_marker(frame, MARKER_NO_CORE)   ? ACTIVITY_NO_CORE
           : frame_is(frame, TRAIT_BLOCKED) || frame_is_marker(frame, MARKER_STOPPED)
               ? ACTIVITY_SLEEP
               : ACTIVITY_COMPUTE;
}

static void enter(StackState *state, const Frame *frame, const char *unnamed)
{
    if (frame->role == ROLE_MPI && (!state->mpi_call || state->mpi_call == unnamed)) {
        state->mpi_call = frame->mpi_call ? frame->mpi_call : unnamed;
        state->mpi_traits = frame->traits;
        state->activity = frame_is(frame, TRAIT_MPI_SETUP) ? ACTIVITY_MPI_SETUP : ACTIVITY_MPI;
    }
    Activity own = activity_of_marker(frame);
    if (own == ACTIVITY_COMPUTE || own == ACTIVITY_OPENMP_WAIT)
        state->leaf = frame;
    if (state->mpi_call)
        return;
    state->activity = own;
    state->is_in_body |= frame_is(frame, TRAIT_OPENMP_BODY);
    if (frame->role == ROLE_USER)
        state->user = frame;
    if (frame_is_marker(frame, MARKER_BETWEEN_REGIONS))
        state->region = NULL;
}

StackState *profile_stack_states(const Profile *profile)
{
    const char *unnamed = profile_string(profile, MPI_UNNAMED);
    StackState *states = g_new0(StackState, profile->nodes->len);
    for (guint32 stack = 1; stack < profile->nodes->len; stack++) {
        const Location *location = profile_leaf(profile, stack);
        StackState *state = &states[stack];
        *state = states[profile_node(profile, stack).parent];
        if (state->region && !state->body && outermost_frame(location)->role == ROLE_USER)
            state->body = outermost_frame(location);
        if (location->opens_region && !state->region)
            state->region = location;
        for (guint32 i = location->frame_count; i-- > 0;)
            enter(state, &location->frames[i], unnamed);
        if (!state->leaf)
            state->leaf = location->frames;
    }
    return states;
}
