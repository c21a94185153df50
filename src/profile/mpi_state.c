#include "profile/mpi_state.h"

#include "base/containers.h"

static void clear_call(gpointer call)
{
    g_array_unref(((MpiCall *)call)->operations);
}

MpiState *mpi_state_new(void)
{
    MpiState *state = g_new(MpiState, 1);
    *state = (MpiState){.calls = g_array_new(FALSE, FALSE, sizeof(MpiCall)),
                        .pending = g_array_new(FALSE, FALSE, sizeof(MpiOperation)),
                        .communicators = g_hash_table_new_full(wide_hash, NULL, NULL, g_free)};
    g_array_set_clear_func(state->calls, clear_call);
    return state;
}

void mpi_state_free(MpiState *state)
{
    if (!state)
        return;
    g_array_unref(state->calls);
    g_array_unref(state->pending);
    g_hash_table_unref(state->communicators);
    g_free(state);
}

gboolean has_mpi_states(const Profile *profile)
{
    foreach(const Image, image, profile->images)
        if (image->mpi_state)
            return TRUE;
    return FALSE;
}

const MpiCommunicator *mpi_communicator(const Image *image, guint64 id)
{
    return image->mpi_state
               ? g_hash_table_lookup(image->mpi_state->communicators, GSIZE_TO_POINTER(id))
               : NULL;
}

const MpiCall *mpi_call_of(const Thread *thread)
{
    if (thread->image->mpi_state)
        foreach_value(const MpiCall, call, thread->image->mpi_state->calls)
            if (call->thread == thread)
                return call;
    return NULL;
}

guint64 mpi_seen_ns(const Image *image)
{
    return MIN(image->process->collector->drained_ns, image->end_ns);
}

guint64 mpi_call_age_ns(const MpiCall *call)
{
    guint64 seen_ns = mpi_seen_ns(call->thread->image);
    return seen_ns - MIN(seen_ns, call->since_ns);
}
