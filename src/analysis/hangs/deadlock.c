/* Finds the heart of a deadlock among the ranks that cannot go on, and puts it into words. */
#include "analysis/hangs/awaited.h"
#include "analysis/hangs/hang.h"
#include "analysis/measures/words.h"
#include "base/containers.h"
#include "base/ranges.h"

/* Of a longer cycle, the first steps and the last are told. */
#define MOST_STEPS 4

static gint64 rank_of(const WaitNode *node)
{
    return node->rank->image->mpi.rank;
}

static const char *say_rank(Study *study, const WaitNode *node)
{
    return say(study, "rank %" G_GINT64_FORMAT, rank_of(node));
}

static const char *say_step(Study *study, const WaitNode *node)
{
    return say(study, "Rank %" G_GINT64_FORMAT " is in %s.", rank_of(node),
               say_operation(study, node));
}

static gboolean ends_trail(const WaitNode *node)
{
    return node->unlike || node->was_passed ||
           (node->operation && node->operation->kind == OPERATION_RECEIVE &&
            node->operation->peer == NO_RANK && !node->is_matched);
}

/*
 * Follows what is needed and bound, and collects the operations on the way. Returns where that
 * ends, or NULL if it comes round; `steps` are then only those of the cycle.
 */
static const WaitNode *follow(const WaitNode *node, GPtrArray *steps)
{
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL); /* -> steps before it */
    while (!g_hash_table_contains(met, node)) {
        g_hash_table_insert(met, (gpointer)node, GUINT_TO_POINTER(steps->len));
        if (node->operation)
            g_ptr_array_add(steps, (gpointer)node);
        const WaitNode *next = NULL;
        foreach(const WaitNode, needed, node->needs)
            if (!next && !needed->is_free)
                next = needed;
        if (!next || ends_trail(node))
            return node;
        node = next;
    }
    g_ptr_array_remove_range(steps, 0, lookup_uint(met, node));
    return NULL;
}

/* All ranks that are in the same call as this one at its collective. */
static const char *say_side(Study *study, const WaitGraph *graph, const WaitNode *one)
{
    g_autoptr(GArray) ranks = ranges_new();
    const MpiOperation *own = one->operation;
    foreach(const WaitNode, node, graph->nodes)
        if (node->unlike && node->operation->communicator == own->communicator &&
            node->operation->number == own->number && node->operation->call == own->call &&
            node->operation->peer == own->peer)
            ranges_add(ranks, rank_of(node));
    return say(study, "%s %s in %s.", say_owned(study, describe_ranges("Rank", ranks)),
               ranges_count(ranks) > 1 ? "are" : "is", say_operation(study, one));
}

static void tell_mismatch(Study *study, const WaitGraph *graph, const WaitNode *node, Hang *hang)
{
    const WaitNode *other = node->unlike;
    gboolean is_one_call = node->operation->call == other->operation->call;
    hang->title = is_one_call
                      ? say(study, "The ranks are deadlocked: they give %s different roots.",
                            node->operation->call)
                      : say(study, "The ranks are deadlocked: %s calls %s where %s calls %s.",
                            say_rank(study, node), node->operation->call, say_rank(study, other),
                            other->operation->call);
    hang->evidence =
        say(study, "%s %s", say_side(study, graph, node), say_side(study, graph, other));
    hang->advice = is_one_call
                       ? "All members of a communicator must name the same root."
                       : "All members of a communicator must make the same collective calls "
                         "in the same order: look for a branch that only some of them take.";
}

static gboolean is_open_message(const WaitNode *node)
{
    return node->operation && node->operation->kind <= OPERATION_RECEIVE && !node->is_matched;
}

static gpointer receiver_key(const WaitNode *node, OperationKind kind)
{
    return pair_key(kind, node->operation->kind == OPERATION_SEND ? node->operation->peer
                                                                  : rank_of(node));
}

/* An operation that would match `*step`, one of the steps, but for its tag or its communicator. */
static const WaitNode *near_match(const WaitGraph *graph, const GPtrArray *steps,
                                  const WaitNode **step)
{
    g_autoptr(GHashTable) open = g_hash_table_new(wide_hash, NULL);
    foreach(WaitNode, node, steps)
        if (is_open_message(node))
            g_hash_table_insert(open, receiver_key(node, node->operation->kind), node);
    foreach(const WaitNode, node, graph->nodes) {
        if (!is_open_message(node))
            continue;
        gboolean sends = node->operation->kind == OPERATION_SEND;
        *step = g_hash_table_lookup(open,
                                    receiver_key(node, sends ? OPERATION_RECEIVE : OPERATION_SEND));
        gint64 source = *step ? (sends ? *step : node)->operation->peer : NO_RANK;
        if (*step && (source == NO_RANK || source == rank_of(sends ? node : *step)))
            return node;
    }
    return NULL;
}

/* A small send is over at once, so only the counts show that one went astray. */
static void tell_unclaimed(Study *study, const WaitGraph *graph, const GPtrArray *steps, Hang *hang)
{
    foreach(const WaitNode, step, steps) {
        const MpiOperation *operation = step->operation;
        if (!is_open_message(step) || operation->kind != OPERATION_RECEIVE ||
            operation->peer == NO_RANK || step->call->operations->len > 1)
            continue;
        /* If this one is among the counts, it has taken nothing. */
        const Image *image = step->rank->image;
        const char *name = name_of_call(study, step->call);
        gint64 posted = operation->call != name ||
                        (!g_str_equal(name, "MPI_Probe") &&
                         (image->mpi_state->later_calls || image->end_ns != NOT_MEASURED));
        if (messages_unclaimed(graph->counts, rank_of(step), operation->peer) <= -posted)
            continue;
        hang->evidence = say(study,
                             "%s Rank %" G_GINT64_FORMAT " has sent %s a message that it has not "
                             "received, so that has another tag or communicator.",
                             hang->evidence, operation->peer, say_rank(study, step));
        hang->advice =
            say(study, "Compare the tag and the communicator of its %s with those of that send.",
                operation->call);
        return;
    }
}

static void tell_near_match(Study *study, const WaitGraph *graph, const GPtrArray *steps,
                            Hang *hang)
{
    const WaitNode *step, *other = near_match(graph, steps, &step);
    if (!other) {
        tell_unclaimed(study, graph, steps, hang);
        return;
    }
    const char *what =
        other->operation->communicator == step->operation->communicator ? "tag" : "communicator";
    const char *mend =
        say(study, "If those two are meant for each other, give them the same %s.", what);
    if (other->call && steps->len <= 2) {
        hang->title =
            say(study, "The ranks are deadlocked: a send and a receive differ in their %ss.", what);
        hang->evidence = say(study, "%s %s", say_step(study, step), say_step(study, other));
        hang->advice = say(
            study, "%s If not, receive the messages in the order in which they are sent.", mend);
        return;
    }
    /* A request that nothing waits for may well be for later. */
    hang->evidence =
        say(study, "%s The %s of %s differs in its %s from one in %s: %s.", hang->evidence,
            step->operation->call, say_rank(study, step), what, say_rank(study, other),
            say_owned(study, describe_operation(other->rank->image, other->operation)));
    hang->advice = say(study, "%s %s", mend, hang->advice);
}

static void tell_cycle(Study *study, const GPtrArray *steps, Hang *hang)
{
    guint count = steps->len, kinds[OPERATION_OTHER + 1] = {0};
    g_autoptr(GString) cycle = g_string_new(NULL), calls = g_string_new(NULL);
    foreach(const WaitNode, step, steps) {
        kinds[step->operation->kind]++;
        if (count <= MOST_STEPS || step_index < MOST_STEPS - 2 || step_index == count - 1) {
            g_string_append_printf(cycle, "%" G_GINT64_FORMAT " -> ", rank_of(step));
            g_string_append_printf(calls, "%s%s", step_index ? " " : "", say_step(study, step));
        } else if (step_index == MOST_STEPS - 2) {
            g_string_append(cycle, "... -> ");
            g_string_append_printf(calls, " So it goes on through %s.",
                                   say_count(study, count - (MOST_STEPS - 1), "more rank"));
        }
    }
    gint64 first = rank_of(steps->pdata[0]);
    hang->title =
        count == 1
            ? say(study, "Rank %" G_GINT64_FORMAT " is deadlocked: it waits for itself.", first)
            : say(study, "%s are deadlocked, each waiting for the next: %s%" G_GINT64_FORMAT ".",
                  say_count(study, count, "rank"), cycle->str, first);
    hang->evidence = say(study, "%s", calls->str);
    hang->advice =
        kinds[OPERATION_SEND] == count
            ? "Each sends before it receives, and MPI need not buffer a message. Use MPI_Sendrecv, "
              "or post MPI_Irecv before the send."
        : kinds[OPERATION_RECEIVE] == count
            ? "Each waits for a message before it sends its own. Use MPI_Sendrecv, or send before "
              "you wait; if they did send, compare the tags and communicators."
        : kinds[OPERATION_COLLECTIVE] == count
            ? "Call the collectives of these communicators in the same order in all ranks."
        : kinds[OPERATION_COLLECTIVE]
            ? "A collective waits for a rank that first needs a message to pass. Finish that "
              "exchange before the collective, and check that no rank skips either."
            : "Reorder the calls so that one rank can go first, or start them all with MPI_Isend "
              "and MPI_Irecv before any waits.";
}

static void tell_finished(Study *study, const WaitNode *last, const WaitNode *end, Hang *hang)
{
    const Image *image = end->rank->image;
    gboolean has_finalized = image->mpi.finalize_start_ns == end->rank->since_ns;
    const char *did = has_finalized ? "called MPI_Finalize" : "exited";
    hang->title = say(study, "The job is deadlocked: %s still needs %s, which has %s.",
                      say_rank(study, last), say_rank(study, end), did);
    hang->evidence = say(study, "%s Rank %" G_GINT64_FORMAT " %s after %s.", say_step(study, last),
                         rank_of(end), did, say_time(study, end->rank->since_ns));
    OperationKind kind = last->operation->kind;
    hang->advice =
        kind == OPERATION_COLLECTIVE
            ? "Every member must make this call: look for a branch or a loop that it left early."
        : kind == OPERATION_SEND
            ? "It never received this message: look for a branch or a loop that it left early."
            : "It never sent this message, or did so with another tag or communicator: compare "
              "those, and look for a branch or a loop that it left early.";
}

static void tell_dead_end(Study *study, const WaitNode *last, Hang *hang)
{
    hang->title =
        last->was_passed
            ? say(study, "The job is deadlocked: %s waits in a collective that others have passed.",
                  say_rank(study, last))
            : say(study, "The job is deadlocked: %s waits for any rank, and none can send.",
                  say_rank(study, last));
    hang->evidence =
        say(study, "%s All other members wait too, or have finished.", say_step(study, last));
    hang->advice = last->was_passed
                       ? "They must have made another collective call in its place. All members of "
                         "a communicator must make the same ones in the same order."
                       : "Check that as many messages are sent as are received, and with this tag.";
}

static void explain(Study *study, const WaitGraph *graph, const WaitNode *start, Hang *hang)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    const WaitNode *end = follow(start, steps);
    const WaitNode *heart = steps->pdata[end ? steps->len - 1 : 0];
    hang->rank = rank_of(heart);
    hang->place = place_in_stack(study, heart->call->stack);
    if (heart->unlike) {
        tell_mismatch(study, graph, heart, hang);
        return;
    }
    if (!end)
        tell_cycle(study, steps, hang);
    else if (end != heart)
        tell_finished(study, heart, end, hang);
    else
        tell_dead_end(study, heart, hang);
    /* Ranks that only lead into the trouble may have any messages open. */
    if (end)
        g_ptr_array_remove_range(steps, 0, steps->len - 1);
    tell_near_match(study, graph, steps, hang);
}

Hang deadlock_in(Study *study, const World *world, const WaitGraph *graph)
{
    Hang hang = {HANG_DEADLOCK, .to_ns = world->moment_ns};
    const WaitNode *start = NULL;
    g_autoptr(GArray) bound = ranges_new();
    foreach_value(const WorldRank, rank, world->ranks) {
        const WaitNode *node = graph->nodes->pdata[rank_index];
        if (node->is_free || rank->stance != STANCE_WAITING)
            continue;
        ranges_add(bound, rank_index);
        hang.from_ns = MAX(hang.from_ns, rank->since_ns);
        if (!start && query_has_process(study->query, rank->image->process))
            start = node;
    }
    if (!start)
        return (Hang){.kind = HANG_NONE};
    explain(study, graph, start, &hang);
    hang.evidence = say(study, "%s %s stood still for the last %s.", hang.evidence,
                        say_owned(study, describe_ranges("Rank", bound)),
                        say_time(study, hang.to_ns - hang.from_ns));
    return hang;
}
