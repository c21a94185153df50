/* All ranks spend much of their time in MPI, and no other rule says why. */
#include "analysis/rules/messages.h"

/* Of the ranks' time. From here on, twice the ranks seldom make a run much faster. */
#define LEAST_SHARE (1.0 / 3)

/* The same on a busy machine, once all is taken off that the lack of cores could explain. */
#define LEAST_SURE_SHARE 0.5

/* Of the work, for where the ranks' own times are not to be had. */
static double share_of_work(const Study *study)
{
    guint64 in_mpi = 0;
    foreach_value(const CallPath, path, study->paths) {
        guint depth = depth_outside_mpi(path);
        if (depth < path->depth && !frame_is(path->frames[depth], TRAIT_MPI_SETUP))
            in_mpi += path->weight.value;
    }
    return is_notable_loss(study, in_mpi, 0) ? (double)in_mpi / study->work_total.value : 0;
}

static const char *say_unjudged(Study *study, double share, const char *whole)
{
    return say(study, "MPI takes %s of the %s, but the cause was not judged.",
               say_share(study, share), whole);
}

static gboolean judge_without_ranks(Study *study)
{
    double share = share_of_work(study);
    if (share < LEAST_SHARE)
        return FALSE;
    return leave_unjudged(study, say_unjudged(study, share, say_work(study)),
                          "That needs all the time of two or more ranks of one run.",
                          "Report on one recording of the whole job, without filters.");
}

/* The time of a mean rank in the calls that other findings are about. */
static double time_explained(const Study *study)
{
    gboolean is_found[MESSAGE_SIZE_COUNT] = {
        [MESSAGES_SMALL] = found_by(study, find_small_messages) != NULL,
        [MESSAGES_LARGE] = found_by(study, find_large_messages) != NULL,
    };
    double time = 0;
    foreach_value(const MessageSource, source, study->messages->sources)
        time += is_found[source->size] ? source->cost.time : 0;
    return time / study->balance->ranks->len;
}

/* The same for the transfer of messages, at the most. */
static double time_of_transfers(const Study *study)
{
    double time = 0;
    foreach_value(const MessageSource, source, study->messages->sources)
        time += most_time_for(source);
    return time / study->balance->ranks->len;
}

/* The messages are too few to matter, and the ranks waited no longer than they lacked cores. */
static gboolean is_the_machines_doing(const Study *study, MeanRank mean)
{
    if (!study->messages || !study->messages->sources->len)
        return FALSE;
    /* A rank's own lack, and that of one partner. */
    double lack = mean.no_core * MIN(2.0 / study->balance->ranks->len, 1);
    double rest = MAX(mean.in_mpi - lack, time_of_transfers(study));
    return rest < LEAST_SHARE * (rest + mean.work);
}

static const char *advise(Study *study, MeanRank mean)
{
    const MessageCosts *costs = study->messages;
    if (!costs || !costs->sources->len)
        return "Use fewer ranks for a problem of this size, or send fewer and larger messages. "
               "Ranks that take turns at being slow look the same.";
    if (costs->polling > costs->time / 2)
        return say(study,
                   "Most of it is polling, in %s for each rank. Give a rank work to do between "
                   "polls, or find out why the messages come late.",
                   say_count(study, costs->polls / study->balance->ranks->len, "call"));
    if (costs->wait > costs->time / 2)
        return "Most of it is waiting for other ranks, so larger messages would not help. Even "
               "out the work between two calls, or let a rank compute while it waits.";
    if (time_of_transfers(study) > mean.in_mpi / 2)
        return "Most of it is the transfer of messages. Use fewer ranks for a problem of this "
               "size, or compute while the messages travel.";
    return "The messages are too few and too small to explain that. Ranks may wait for each other "
           "in that call, or it may be slow in itself: make it less often.";
}

gboolean find_communication(Study *study, Finding *finding)
{
    const Balance *balance = study->balance;
    MeanRank mean;
    gboolean has_ranks = mean_rank_of(study, &mean);
    if ((!study_has_enough_work(study) && !study->messages) || has_ended_badly(study) ||
        are_waits_explained(study) || found_by(study, find_io))
        return FALSE;
    double whole = MAX(mean.in_mpi + mean.busy, 1), share = mean.in_mpi / whole;
    double left = mean.in_mpi - (has_ranks && study->messages ? time_explained(study) : 0);
    if (has_ranks && study->messages && left < LEAST_SHARE * whole)
        return FALSE;
    if (!has_ranks || balance->ranks->len < 2)
        return study_has_enough_work(study) && judge_without_ranks(study);
    if (share < LEAST_SHARE || left < LEAST_LOSS_NS)
        return FALSE;
    if (study_lacks_cores(study) &&
        left - mean.no_core < MAX(LEAST_SURE_SHARE * (whole - mean.no_core), LEAST_LOSS_NS))
        return !is_the_machines_doing(study, mean) &&
               leave_unjudged(study, say_unjudged(study, share, "ranks' time"),
                              "Ranks may have waited for one that had no core.",
                              "Run it again on cores of its own.");

    const RankCost *call = &g_array_index(balance->calls, RankCost, 0);
    finding->place = call->frame;
    finding->title =
        say(study, "The ranks spend %s of their time in MPI.", say_share(study, share));
    finding->evidence =
        say(study, "That is %s for each; the costliest call is %s%s, with %s.",
            say_time(study, mean.in_mpi), call->mpi_call, say_where(study, " from ", call->frame),
            say_time(study, call->spread.sum / balance->ranks->len));
    finding->advice = advise(study, mean);
    cost_share_of_run(study, finding, left / whole);
    finding->view = study->messages ? "mpi" : "ranks";
    return TRUE;
}
