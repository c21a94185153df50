/* Messages take much of the time: small ones by their number, or large ones by their bytes. */
#include "analysis/rules/messages.h"

#include "profile/breakdown.h"

#include <math.h>

/* Of the ranks' time. Below this, even free messages would hardly be felt. */
#define LEAST_SHARE 0.2

/* Partners never arrive together. A wait this short goes away with the message. */
#define JITTER_NS 2000

typedef struct {
    double ns_each, bytes_per_ns;
} Speed;

/* Shared memory; a common cluster; Ethernet, and on that a collective of many steps. */
static const Speed fast = {250, 5}, usual = {5e3, 1}, slow = {50e3, 0.1},
                   slow_steps = {200e3, 0.01};

static double time_at(Speed speed, MessageCost cost)
{
    return cost.count * speed.ns_each + cost.bytes / speed.bytes_per_ns;
}

double most_time_for(const MessageSource *source)
{
    MessageCost cost = source->cost;
    double sure = MIN(cost.transfer - cost.unsure,
                      time_at(source->pattern == PATTERN_COLLECTIVE ? slow_steps : slow, cost));
    return MAX(sure, MIN(cost.transfer, time_at(usual, cost)));
}

gboolean mean_rank_of(const Study *study, MeanRank *mean)
{
    const Balance *balance = study->balance;
    *mean = (MeanRank){0};
    if (!balance || !balance->ranks->len || !balance->can_compare_ranks || !study->has_all_stacks)
        return FALSE;
    foreach_value(const RankTimes, rank, balance->ranks) {
        mean->in_mpi += (double)rank->in_mpi / balance->ranks->len;
        mean->busy += (double)rank->busy / balance->ranks->len;
        mean->work += ((double)rank->busy - rank->busy_no_core) / balance->ranks->len;
    }
    foreach(const Thread, thread, study->query->threads)
        mean->no_core +=
            study->loads[thread->index].works ? study->loads[thread->index].no_core : 0;
    return TRUE;
}

gboolean are_waits_explained(const Study *study)
{
    return found_by(study, find_rank_imbalance) || found_by(study, find_late_rank);
}

static double time_lost_to(const Study *study, const MessageSource *source)
{
    MessageCost cost = source->cost;
    double own = most_time_for(source);
    if (source->size != MESSAGES_SMALL || are_waits_explained(study))
        return own;
    /* One who waits for an answer also waits for the flight of the question. */
    return own + MIN(cost.time - cost.transfer, own + cost.count * JITTER_NS);
}

/* The messages of one size. */
typedef struct {
    MessageCost cost; /* of all ranks */
    double lost;      /* by a mean rank */
    double share;
    gboolean is_bound; /* cores were lacking, so these two are what free cores would leave */
} Loss;

static Loss loss_to(const Study *study, MessageSize size, MeanRank mean)
{
    guint ranks = study->balance->ranks->len;
    Loss loss = {.is_bound = study_lacks_cores(study)};
    double least = 0, all_least = 0;
    foreach_value(const MessageSource, source, study->messages->sources) {
        double fastest = MIN(time_at(fast, source->cost), source->cost.time) / ranks;
        all_least += fastest;
        if (source->size != size)
            continue;
        message_cost_add(&loss.cost, source->cost);
        loss.lost += time_lost_to(study, source) / ranks;
        least += fastest;
    }
    double whole = mean.busy + mean.in_mpi;
    if (loss.is_bound) {
        loss.lost = MAX(loss.lost - mean.no_core, least);
        whole = mean.work + MAX(mean.in_mpi - mean.no_core, all_least);
    }
    /* Threads that call MPI side by side can together be in it for longer than the run. */
    double threads = MAX(study->messages->time / MAX(mean.in_mpi * ranks, 1), 1);
    loss.share = MIN(loss.lost / threads / MAX(whole, 1), 1);
    return loss;
}

/* One call on one line of the user's, whatever the way to it. */
typedef struct {
    const Frame *place, *caller;
    const MessageSource *first; /* the costliest */
    double lost;
} Sender;

/* Sets `caller` to the user's line that leads to it, since the function may only wrap the call. */
static const Frame *place_of(Study *study, guint32 stack, const Frame **caller)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    CallPath path = path_of(study->query, study_metric(study, METRIC_MPI_TIME), stack, frames);
    const Frame *place = own_frame(&path), *above = place;
    while (above && same_function(above, place) && path.depth--)
        above = own_frame(&path);
    if (caller)
        *caller = above && !frame_is(above, TRAIT_BELOW_MAIN) && place &&
                          !frame_is(place, TRAIT_MAIN) && !same_function(above, place)
                      ? above
                      : NULL;
    return place;
}

static Sender costliest_sender(Study *study, MessageSize size)
{
    g_autoptr(LineCosts) lines = line_costs_new();
    foreach_value(const MessageSource, source, study->messages->sources)
        if (source->size == size)
            line_costs_add(lines, place_of(study, source->stack, NULL),
                           time_lost_to(study, source));
    const Frame *line = line_costs_take(lines).frame;
    Sender sender = {0};
    foreach_value(const MessageSource, source, study->messages->sources) {
        const Frame *caller, *place = place_of(study, source->stack, &caller);
        if (source->size != size || (line && !(place && site_equal(place, line))))
            continue;
        double lost = time_lost_to(study, source);
        if (!sender.first || lost > time_lost_to(study, sender.first))
            sender = (Sender){place, caller, source, sender.lost};
        sender.lost += lost;
    }
    return sender;
}

static const Frame *call_at(const Study *study, guint32 stack)
{
    return profile_leaf(study->query->profile, stack)->frames;
}

static const char *say_sender(Study *study, Sender sender, double share)
{
    const MessageSource *first = sender.first;
    const char *text = say(
        study, "%s come from %s%s%s",
        share < 0.9 ? say(study, "The costliest, with %s of that time,", say_share(study, share))
                    : "They",
        call_at(study, first->stack)->name, say_where(study, " in ", sender.place),
        say_where(study, ", called from ", sender.caller));
    if (call_at(study, first->slowest_stack) == call_at(study, first->stack))
        return say(study, "%s.", text);
    return say(study, "%s; their time is mostly in %s%s.", text,
               call_at(study, first->slowest_stack)->name,
               say_where(study, " in ", place_of(study, first->slowest_stack, NULL)));
}

static const char *say_figures(Study *study, MessageSize size, Loss loss, MessagePattern pattern)
{
    guint ranks = study->balance->ranks->len;
    double count = loss.cost.count / ranks, bytes = loss.cost.bytes / ranks;
    static const char *const verbs[] = {"sends", "has a part in", "starts"};
    static const char *const nouns[] = {"message", "exchange", "transfer"};
    const char *text =
        say(study, "On average a rank %s %s of %s%s", verbs[pattern],
            say_count(study, MAX(llround(count), 1), nouns[pattern]),
            loss.cost.is_rounded ? "at least " : "", say_size(study, llround(bytes / count)));
    if (loss.is_bound)
        return say(study, "%s. On free cores that takes %s or more, or ~%s of the time.", text,
                   say_time(study, loss.lost), say_share(study, loss.share));
    return say(study, "%s, in ~%s: %s.", text, say_time(study, loss.lost),
               size == MESSAGES_SMALL
                   ? say(study, "%s each", say_time(study, llround(loss.lost / count)))
                   : say(study, "%s/s", say_size(study, bytes / loss.lost * NS_PER_SECOND)));
}

static const char *advise(const Study *study, const MessageSource *source)
{
    static const char *const advice[MESSAGE_SIZE_COUNT][PATTERN_ONE_SIDED + 1] = {
        [MESSAGES_SMALL] =
            {"Send fewer and larger messages: pack what goes to one rank into one buffer, or "
             "describe it with a derived type.",
             "Call it less often: put several values into one call, or skip steps, as for a test "
             "of convergence. Its non-blocking form can run while the rank computes.",
             "Move whole blocks and not single items, and start many transfers between two "
             "flushes or fences."},
        [MESSAGES_LARGE] =
            {"Move less data: send only what the partner needs, such as the boundary, or compute "
             "while it travels (MPI_Isend, MPI_Irecv).",
             "Move less data: give each rank only the part that it needs, or do this less often "
             "or among fewer ranks. The call's non-blocking form can run while the rank computes.",
             "Move less data: keep a copy of what is fetched again, or compute between the "
             "transfer and its flush or fence."},
    };
    if (frame_is(call_at(study, source->stack), TRAIT_MPI_BARRIER))
        return "Remove the barriers that no result depends on; messages and other collectives "
               "need none.";
    return advice[source->size][source->pattern];
}

static gboolean find_messages(Study *study, Finding *finding, MessageSize size)
{
    MeanRank mean;
    if (!study->messages || has_died(study) || !mean_rank_of(study, &mean))
        return FALSE;
    Loss loss = loss_to(study, size, mean);
    if (loss.share < LEAST_SHARE || loss.lost < LEAST_LOSS_NS)
        return FALSE;
    Sender sender = costliest_sender(study, size);
    if (!sender.first)
        return FALSE;
    double all = 0;
    foreach_value(const MessageSource, source, study->messages->sources)
        all += source->size == size ? time_lost_to(study, source) : 0;

    finding->place = sender.place;
    finding->title = say(study, "%s messages take %s of the ranks' time.",
                         size == MESSAGES_SMALL ? "Many small" : "Large",
                         loss.is_bound ? "much" : say_share(study, loss.share));
    finding->evidence = say(study, "%s %s", say_figures(study, size, loss, sender.first->pattern),
                            say_sender(study, sender, sender.lost / MAX(all, 1)));
    finding->advice = advise(study, sender.first);
    finding->cost_share = loss.share;
    if (!loss.is_bound)
        finding->cost_ns = MIN(loss.lost, loss.share * (mean.busy + mean.in_mpi));
    finding->view = "mpi";
    return TRUE;
}

gboolean find_small_messages(Study *study, Finding *finding)
{
    return find_messages(study, finding, MESSAGES_SMALL);
}

gboolean find_large_messages(Study *study, Finding *finding)
{
    return find_messages(study, finding, MESSAGES_LARGE);
}
