/* Where there is no deadlock, the waits lead to ranks that are doing something else. */
#include "analysis/hangs/hang.h"

#include "analysis/hangs/awaited.h"
#include "analysis/measures/places.h"
#include "analysis/measures/words.h"
#include "base/containers.h"
#include "base/ranges.h"

const Frame *place_in_stack(const Study *study, guint32 stack)
{
    Filter everything = {0};
    g_autoptr(Query) unfiltered = query_new(study->query->profile, &everything, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    CallPath path = path_of(unfiltered, study_metric(study, METRIC_CPU), stack, frames);
    return own_frame(&path);
}

const char *name_of_call(const Study *study, const MpiCall *call)
{
    return call->stack ? profile_leaf(study->query->profile, call->stack)->frames->mpi_call : NULL;
}

const char *say_operation(Study *study, const WaitNode *node)
{
    const char *name = name_of_call(study, node->call);
    gboolean is_own = !name || name == node->operation->call;
    return say(study, "%s%s%s%s", is_own ? "" : name, is_own ? "" : " for ",
               say_owned(study, describe_operation(node->rank->image, node->operation)),
               say_where(study, ", in ", place_in_stack(study, node->call->stack)));
}

static gboolean is_rank(const WaitNode *node)
{
    return node->rank && !node->call && !node->operation;
}

/* One that died is where a chain ends, even if that was in a call. */
static Stance stance_in_chain(const WorldRank *rank)
{
    return rank->stance == STANCE_WAITING && rank->died ? STANCE_DEAD : rank->stance;
}

/* Adds to `nodes` all that they need, or all that need them. */
static void spread(GPtrArray *nodes, gboolean is_forward)
{
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);
    foreach(WaitNode, node, nodes)
        g_hash_table_add(met, node);
    foreach(const WaitNode, node, nodes) {
        if (is_forward && is_rank(node) && stance_in_chain(node->rank) != STANCE_WAITING)
            continue;
        foreach(WaitNode, next, is_forward ? node->needs : node->needed_by)
            if (g_hash_table_add(met, next))
                g_ptr_array_add(nodes, next);
    }
}

static const char *say_death(Study *study, const Image *image)
{
    const Ending *ending = &image->process->ending;
    const char *how =
        ending->kind == ENDING_SIGNALLED ? say(study, "died of signal %d", ending->code)
        : ending->kind == ENDING_EXITED  ? say(study, "exited with status %d", ending->code)
                                         : "ended";
    return image->end_ns == NOT_MEASURED
               ? "had crashed"
               : say(study, "had %s after %s", how, say_time(study, image->end_ns));
}

/* Sets the place and the advice, and returns the words that follow "which". */
static const char *say_doing(Study *study, const StackState *states, const WorldRank *rank,
                             Hang *hang)
{
    Stance stance = stance_in_chain(rank);
    if (stance == STANCE_DEAD) {
        hang->advice = "Start with why that rank ended.";
        return say_death(study, rank->image);
    }
    if (stance == STANCE_MISSING || !rank->thread) {
        hang->advice = "Check that it started, and that its node is up.";
        return "has no state in the recording";
    }
    const MpiCall *call = current_call(states, rank->thread);
    guint32 stack = call ? call->stack : rank->thread->last_stack;
    hang->place = place_in_stack(study, stack);
    const char *where = say_where(study, " in ", hang->place);
    if (stance == STANCE_STOPPED) {
        hang->advice = "A signal or a debugger holds that rank; 'kill -CONT' lets it go on.";
        return say(study, "was stopped%s", where);
    }
    hang->advice = call && mpi_call_age_ns(call) >= STANDSTILL_NS
                       ? "It is not known whom that call needs: see whether that can ever come."
                       : "Look there: that rank is either stuck or needs more time.";
    const char *name = call ? name_of_call(study, call) : states[stack].mpi_call;
    if (name)
        return say(study, "was %s %s%s", call ? "in" : "last seen in", name, where);
    Activity activity = states[stack].activity;
    return say(study, "was %s%s",
               !stack                             ? "outside MPI"
               : activity == ACTIVITY_IO          ? "waiting for I/O"
               : activity == ACTIVITY_SLEEP       ? "asleep"
               : activity == ACTIVITY_OPENMP_WAIT ? "waiting for its threads"
                                                  : "computing",
               where);
}

/* `ends` are ranks of one stance that others need. */
static Hang blame(Study *study, const World *world, const StackState *states, GPtrArray *ends)
{
    g_autoptr(GArray) awaited = ranges_new(), waiting = ranges_new();
    const WorldRank *first = ((const WaitNode *)ends->pdata[0])->rank;
    guint count = ends->len;
    guint64 longest_ns = 0;
    spread(ends, FALSE);
    foreach(const WaitNode, node, ends) {
        if (is_rank(node))
            ranges_add(node_index < count ? awaited : waiting, node->rank - world_rank(world, 0));
        else if (node->call)
            longest_ns = MAX(longest_ns, mpi_call_age_ns(node->call));
    }
    Hang hang = {HANG_WAITING, .rank = first - world_rank(world, 0)};
    const char *doing = say_doing(study, states, first, &hang);
    hang.evidence =
        say(study, "In MPI, %s had waited %s%s for %s%s %s.",
            say_owned(study, describe_ranges("rank", waiting)),
            ranges_count(waiting) > 1 ? "up to " : "", say_time(study, longest_ns),
            say_owned(study, describe_ranges("rank", awaited)),
            count > 1 ? say(study, "; rank %" G_GINT64_FORMAT, hang.rank) : ", which", doing);
    return hang;
}

/* Why a wait may yet end, the most telling last. */
typedef enum {
    DOUBT_UNKNOWN,
    DOUBT_THREAD,
    DOUBT_POLL,
    DOUBT_TRANSFER,
} Doubt;

static Doubt doubt_about(const WaitNode *node)
{
    if (node->call->is_poll)
        return DOUBT_POLL;
    if (node->is_matched && node->is_free)
        return DOUBT_TRANSFER;
    return node->rank->has_active_thread ? DOUBT_THREAD : DOUBT_UNKNOWN;
}

/* The waits lead only to other waits, and yet one of them may end. */
static Hang explain_doubt(Study *study, const GPtrArray *reached)
{
    static const char *const reasons[] = {
        [DOUBT_UNKNOWN] = "What it needs is not all known: compare its call with the others'.",
        [DOUBT_THREAD] =
            "Another of its threads may yet call MPI; if none does, it waits for ever.",
        [DOUBT_POLL] = "It polls, and so may give up; if it does not, it waits for ever.",
        [DOUBT_TRANSFER] = ("The other side has arrived, so the transfer was under way. If that is "
                            "a small one, suspect the network or the MPI library."),
    };
    const WaitNode *best = NULL;
    foreach(const WaitNode, node, reached)
        if (node->operation && (!best || doubt_about(node) > doubt_about(best)))
            best = node;
    if (!best)
        return (Hang){.kind = HANG_NONE};
    gint64 rank = best->rank->image->mpi.rank;
    return (Hang){HANG_WAITING,
                  .evidence =
                      say(study, "Rank %" G_GINT64_FORMAT " had been for %s in %s.", rank,
                          say_time(study, mpi_call_age_ns(best->call)), say_operation(study, best)),
                  .advice = reasons[doubt_about(best)],
                  .place = place_in_stack(study, best->call->stack), .rank = rank};
}

static Hang follow_waits(Study *study, const World *world, const StackState *states,
                         const WaitGraph *graph)
{
    g_autoptr(GPtrArray) reached = g_ptr_array_new(), ends = g_ptr_array_new();
    foreach_value(const WorldRank, rank, world->ranks)
        if (stance_in_chain(rank) == STANCE_WAITING &&
            query_has_process(study->query, rank->image->process))
            g_ptr_array_add(reached, graph->nodes->pdata[rank_index]);
    spread(reached, TRUE);
    for (Stance stance = 0; !ends->len && stance < STANCE_WAITING; stance++)
        foreach(WaitNode, node, reached)
            if (is_rank(node) && stance_in_chain(node->rank) == stance)
                g_ptr_array_add(ends, node);
    return ends->len ? blame(study, world, states, ends) : explain_doubt(study, reached);
}

static Hang hang_in(Study *study, const World *world, const StackState *states)
{
    if (world->moment_ns == NOT_MEASURED)
        return (Hang){.kind = HANG_NONE};
    g_autoptr(WaitGraph) graph = wait_graph_new(study->query->profile, world);
    Hang hang = deadlock_in(study, world, graph);
    return hang.kind ? hang : follow_waits(study, world, states, graph);
}

Hang hang_of(Study *study)
{
    const Profile *profile = study->query->profile;
    Hang gravest = {HANG_NONE, .rank = NO_RANK};
    if (!has_mpi_states(profile))
        return gravest;
    g_autofree StackState *states = profile_stack_states(profile);
    g_autoptr(GPtrArray) worlds = survey_worlds(profile, states);
    foreach(const World, world, worlds) {
        Hang hang = hang_in(study, world, states);
        if (hang.kind > gravest.kind)
            gravest = hang;
    }
    return gravest;
}
