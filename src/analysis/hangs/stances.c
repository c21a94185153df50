#include "analysis/hangs/stances.h"

#include "base/containers.h"
#include "profile/mpi_worlds.h"

/* In all worlds together, against the sizes that a damaged file may claim. */
#define MOST_RANKS (1 << 20)

typedef struct {
    const Profile *profile;
    const StackState *states;
    GHashTable *threads; /* Image -> GPtrArray of Thread */
    GHashTable *crashed; /* a set of Process */
} Survey;

static void free_world(gpointer world)
{
    g_array_unref(((World *)world)->ranks);
    g_free(world);
}

const MpiCall *current_call(const StackState *states, const Thread *thread)
{
    const MpiCall *call = mpi_call_of(thread);
    const StackState *last = &states[thread->last_stack];
    if (!call || !call->is_poll || last->mpi_call || !last->user ||
        thread->last_stack_ns <= call->since_ns)
        return call;
    const Frame *poller = states[call->stack].user;
    return poller && poller->full_name == last->user->full_name ? call : NULL;
}

/* What comes after a stop is the job's death. */
static gboolean is_in_time(const Profile *profile, const Process *process, guint64 time_ns)
{
    const Collector *collector = process->collector;
    return time_ns <= (collector->stop_reason ? collector->stop_ns : profile->to_ns);
}

static gboolean ends_in(const Survey *survey, const Thread *thread, const char *marker)
{
    return thread->last_stack &&
           frame_is_marker(profile_leaf(survey->profile, thread->last_stack)->frames, marker);
}

/* It cannot go on before another thread of its process does. */
static gboolean awaits_threads(const Survey *survey, const Thread *thread)
{
    for (guint32 stack = thread->last_stack; stack;
         stack = profile_node(survey->profile, stack).parent)
        if (frame_is(profile_leaf(survey->profile, stack)->frames, TRAIT_JOIN))
            return TRUE;
    return survey->states[thread->last_stack].activity == ACTIVITY_OPENMP_WAIT;
}

/* MPI's own threads and a library's idle pool are no way out; one that has called MPI is. */
static gboolean has_active_thread(const Survey *survey, const Image *image, GPtrArray *threads)
{
    if (!image->mpi.is_thread_multiple)
        return FALSE;
    guint held = image->mpi_state->calls->len;
    foreach(const Thread, thread, threads) {
        if (thread->end_ns < mpi_seen_ns(image) || mpi_call_of(thread))
            continue;
        if (awaits_threads(survey, thread))
            held++;
        else if (thread->last_stack ? survey->states[thread->last_stack].user &&
                                          !ends_in(survey, thread, MARKER_LOCK)
                                    : thread->last_stack_ns != NOT_MEASURED)
            return TRUE;
    }
    return image->mpi_state->threads > held;
}

static Stance stance_of(const Survey *survey, WorldRank *rank)
{
    const Image *image = rank->image;
    const Ending *ending = &image->process->ending;
    if (g_hash_table_contains(survey->crashed, image->process))
        return STANCE_DEAD;
    rank->since_ns = image->mpi.finalize_start_ns;
    if (ending->kind == ENDING_EXITED && !ending->code)
        rank->since_ns = MIN(rank->since_ns, image->end_ns);
    if (rank->since_ns != NOT_MEASURED &&
        is_in_time(survey->profile, image->process, rank->since_ns))
        return STANCE_FINISHED;
    if (!image->mpi_state || !rank->thread)
        return rank->died ? STANCE_DEAD : STANCE_MISSING;
    if (ends_in(survey, rank->thread, MARKER_STOPPED))
        return STANCE_STOPPED;

    gboolean waits = FALSE;
    rank->since_ns = 0;
    foreach_value(const MpiCall, call, image->mpi_state->calls) {
        waits |= call->operations->len && current_call(survey->states, call->thread) &&
                 mpi_call_age_ns(call) >= STANDSTILL_NS;
        rank->since_ns = MAX(rank->since_ns, call->since_ns);
    }
    return waits                                        ? STANCE_WAITING
           : rank->died                                 ? STANCE_DEAD
           : current_call(survey->states, rank->thread) ? STANCE_BUSY
                                                        : STANCE_OUTSIDE;
}

static void survey_rank(const Survey *survey, WorldRank *rank, guint64 last_seen_ns,
                        gboolean was_cleared)
{
    const Image *image = rank->image;
    GPtrArray *threads = g_hash_table_lookup(survey->threads, image);
    if (image->mpi_state && image->mpi_state->calls->len)
        rank->thread = g_array_index(image->mpi_state->calls, MpiCall, 0).thread;
    foreach(const Thread, thread, threads)
        if (!rank->thread && thread->tid == image->process->pid)
            rank->thread = thread;
    /* Ranks that go within a moment were ended together, unless the launcher killed the rest. */
    gboolean went_first =
        image->end_ns < last_seen_ns - MIN(last_seen_ns, STANDSTILL_NS) ||
        (was_cleared && image->end_ns != NOT_MEASURED && !image->process->ending.killed_by_parent);
    rank->died = went_first && is_in_time(survey->profile, image->process, image->end_ns);
    rank->stance = stance_of(survey, rank);
    rank->has_active_thread =
        rank->stance == STANCE_WAITING && has_active_thread(survey, image, threads);
}

/* An image that was over before the last began may be of an earlier launch, and is dropped. */
static World *world_of(const Survey *survey, const GPtrArray *images)
{
    guint64 last_start_ns = 0, last_seen_ns = 0;
    gboolean was_cleared = FALSE;
    foreach(const Image, image, images) {
        last_start_ns = MAX(last_start_ns, image->start_ns);
        last_seen_ns = MAX(last_seen_ns, mpi_seen_ns(image));
        was_cleared |= image->process->ending.killed_by_parent;
    }
    World *world = g_new(World, 1);
    *world = (World){g_array_new(FALSE, TRUE, sizeof(WorldRank)), NOT_MEASURED};
    g_array_set_size(world->ranks, ((const Image *)images->pdata[0])->mpi.size);
    foreach(const Image, image, images) {
        WorldRank *rank = world_rank(world, image->mpi.rank);
        if (image->end_ns < last_start_ns)
            continue;
        rank->image = image;
        survey_rank(survey, rank, last_seen_ns, was_cleared);
        if (rank->stance == STANCE_WAITING)
            world->moment_ns = MIN(world->moment_ns, mpi_seen_ns(image));
    }
    foreach_value(WorldRank, rank, world->ranks)
        if (!rank->image)
            rank->stance = STANCE_MISSING;
    return world;
}

GPtrArray *survey_worlds(const Profile *profile, const StackState *states)
{
    g_autoptr(GHashTable) threads =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) crashed = g_hash_table_new(NULL, NULL);
    foreach(Image, image, profile->images)
        if (image->mpi.is_started)
            g_hash_table_insert(threads, image, g_ptr_array_new());
    foreach(Thread, thread, profile->threads)
        if (g_hash_table_contains(threads, thread->image) && thread->start_ns <= profile->to_ns)
            g_ptr_array_add(g_hash_table_lookup(threads, thread->image), thread);
    foreach(const Crash, crash, profile->crashes)
        if (is_in_time(profile, crash->process, crash->time_ns))
            g_hash_table_add(crashed, (gpointer)crash->process);

    GPtrArray *worlds = g_ptr_array_new_with_free_func(free_world);
    g_autoptr(GPtrArray) all_members = profile_mpi_worlds(profile);
    guint32 room = MOST_RANKS;
    foreach(const WorldImages, members, all_members) {
        guint32 size = ((const Image *)members->images->pdata[0])->mpi.size;
        g_autoptr(GPtrArray) images = g_ptr_array_new();
        foreach(Image, image, members->images)
            if (image->mpi.rank >= 0 && image->mpi.rank < size && image->start_ns <= profile->to_ns)
                g_ptr_array_add(images, image);
        if (members->is_mixed || !images->len || size > room)
            continue;
        room -= size;
        g_ptr_array_add(worlds, world_of(&(Survey){profile, states, threads, crashed}, images));
    }
    return worlds;
}
