#include "analysis/scaling/workers.h"

#include "analysis/measures/endings.h"
#include "base/containers.h"

/* Of the busiest thread's work. */
#define WORKING_SHARE 0.05
#define STARTER_IDLE 0.8
#define OVERLAP_NS 10000000

typedef struct {
    const Thread *thread;
    guint64 work, idle;
    guint64 asleep;      /* in the program's own code, and for no other thread */
    gboolean takes_part; /* in a team or in MPI */
} Effort;

static gboolean is_blocked_in(const Profile *profile, guint32 stack, FrameTrait trait)
{
    if (!stack || !frame_is(profile_leaf(profile, stack)->frames, TRAIT_BLOCKED))
        return FALSE;
    for (; stack; stack = profile_node(profile, stack).parent)
        if (frame_is(outermost_frame(profile_leaf(profile, stack)), trait))
            return TRUE;
    return FALSE;
}

gboolean waits_for_others(const Profile *profile, guint32 stack)
{
    return is_blocked_in(profile, stack, TRAIT_CHILD_WAIT) ||
           (stack && frame_is_marker(profile_leaf(profile, stack)->frames, MARKER_LOCK));
}

static Effort effort_of(const Profile *profile, const ThreadTimes *times, const Thread *thread)
{
    Effort effort = {.thread = thread};
    guint64 sampled = 0;
    for (guint i = times->starts[thread->index]; i < times->starts[thread->index + 1]; i++) {
        const Sample *sample = times->samples[i];
        const StackState *state = &times->states[sample->stack];
        gboolean is_own = state->user && !frame_is(state->user, TRAIT_INSTALLED);
        sampled += sample->count;
        /* MPI's own threads are inside its libraries too, but in no call. */
        effort.takes_part |= is_in_team(state) || (state->mpi_call && state->user &&
                                                   !g_str_equal(state->mpi_call, MPI_UNNAMED));
        if (state->mpi_call || state->activity == ACTIVITY_OPENMP_WAIT)
            continue;
        if (state->activity == ACTIVITY_COMPUTE)
            effort.work += sample->value;
        else if (waits_for_others(profile, sample->stack))
            effort.idle += sample->value;
        else if (is_own && state->activity != ACTIVITY_NO_CORE &&
                 !is_blocked_in(profile, sample->stack, TRAIT_EVENT_LOOP))
            effort.asleep += sample->value;
    }
    if (!sampled && thread->cpu_ns != NOT_MEASURED)
        effort.work = thread->cpu_ns;
    return effort;
}

/* Sleep and I/O are work, unless one thread has them beside others that compute: that is a timer.
 */
static void count_sleep(GArray *efforts)
{
    guint64 most_work = 0, most_asleep = 0;
    guint sleepers = 0;
    foreach_value(const Effort, effort, efforts) {
        most_work = MAX(most_work, effort->work);
        most_asleep = MAX(most_asleep, effort->asleep);
        sleepers += effort->asleep > effort->work;
    }
    foreach_value(Effort, effort, efforts)
        if (sleepers > 1 || most_work < most_asleep / 4)
            effort->work += effort->asleep;
}

static gboolean is_main(const Thread *thread)
{
    return thread->tid == thread->image->process->pid;
}

/* Whether the first thread waits for about as long as the busiest of the others works. */
static gboolean only_starts(const GArray *efforts, const Effort *first, const guint8 *kinds)
{
    guint64 longest = 0;
    foreach_value(const Effort, effort, efforts)
        if (effort != first && kinds[effort->thread->index] == WORKER_COUNTED)
            longest = MAX(longest, effort->work);
    return longest && is_main(first->thread) && first->idle >= STARTER_IDLE * longest;
}

typedef struct {
    guint64 ns;
    int step;
} Turn;

static int by_time(gconstpointer left, gconstpointer right)
{
    const Turn *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(a->ns, b->ns) : COMPARE(a->step, b->step);
}

/* A program may start new threads for each step, and one may end only after the next has begun. */
static guint most_at_once(const GPtrArray *threads, const guint8 *kinds, guint64 end_ns)
{
    g_autoptr(GArray) turns = g_array_new(FALSE, FALSE, sizeof(Turn));
    foreach(const Thread, thread, threads) {
        guint64 from_ns = MAX(thread->start_ns, thread->image->start_ns),
                to_ns = MIN(MIN(thread->end_ns, thread->image->end_ns), end_ns);
        if (kinds[thread->index] != WORKER_COUNTED || to_ns <= from_ns)
            continue;
        Turn both[] = {{from_ns, 1}, {to_ns - MIN((to_ns - from_ns) / 10, OVERLAP_NS), -1}};
        g_array_append_vals(turns, both, G_N_ELEMENTS(both));
    }
    g_array_sort(turns, by_time);
    int alive = 0, most = 1;
    foreach_value(const Turn, turn, turns) {
        alive += turn->step;
        most = MAX(most, alive);
    }
    return most;
}

Workers choose_workers(const Profile *profile, const ThreadTimes *times, const GPtrArray *threads,
                       guint8 *kinds)
{
    g_autoptr(GArray) efforts = g_array_new(FALSE, FALSE, sizeof(Effort));
    foreach(const Thread, thread, threads) {
        Effort effort = effort_of(profile, times, thread);
        g_array_append_val(efforts, effort);
    }
    count_sleep(efforts);
    const Effort *lead = &g_array_index(efforts, Effort, 0), *first = NULL;
    /* Beside a long serial part each of many workers has little, so they are held to each other. */
    guint64 most_beside_main = 0, all_beside_main = 0;
    foreach_value(const Effort, effort, efforts) {
        lead = effort->work > lead->work ? effort : lead;
        most_beside_main = MAX(most_beside_main, is_main(effort->thread) ? 0 : effort->work);
        all_beside_main += is_main(effort->thread) ? 0 : effort->work;
    }
    Workers workers = {.lead = lead->thread, .from_ns = G_MAXUINT64};
    g_autoptr(GHashTable) working = g_hash_table_new(NULL, NULL);
    gboolean has_pool = all_beside_main > WORKING_SHARE * lead->work;
    foreach_value(const Effort, effort, efforts) {
        guint64 peer = has_pool && !is_main(effort->thread) ? most_beside_main : lead->work;
        if (effort != lead && !effort->takes_part && effort->work <= WORKING_SHARE * peer)
            continue;
        const Process *process = effort->thread->image->process;
        kinds[effort->thread->index] = WORKER_COUNTED;
        g_hash_table_add(working, effort->thread->image);
        first = !first || effort->thread->start_ns < first->thread->start_ns ? effort : first;
        workers.from_ns = MIN(workers.from_ns, process->account.start_ns);
        workers.to_ns = MAX(workers.to_ns, process->account.start_ns + process_life_ns(process));
    }
    if (first && only_starts(efforts, first, kinds))
        kinds[first->thread->index] = WORKER_STARTER;
    foreach(const Thread, thread, threads)
        if (!kinds[thread->index] && is_main(thread) &&
            g_hash_table_contains(working, thread->image))
            kinds[thread->index] = WORKER_STARTER;
    workers.count = most_at_once(threads, kinds, workers.to_ns);
    return workers;
}
