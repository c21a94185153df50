/* The threads of an OpenMP region wait at its barriers for one that has more to do. */
#include "analysis/rules/rules.h"

#include <math.h>

/* Of all threads' time. */
#define LEAST_WAIT 0.1
/* Of the mean thread's work. Without it, the wait may be for a thread that had lost its core. */
#define LEAST_IMBALANCE 0.2
/* Standard errors of sampling, and the part of the wait that the extra work must explain. */
#define LEAST_ERRORS 3
#define LEAST_EXPLAINED 0.1
/* If threads had their cores, a wait this long is a loss even though their totals are even. */
#define LONG_WAIT 0.25

static guint64 time_in(const Balance *balance, Activity activity)
{
    guint64 sum = 0;
    for (guint i = 0; i < balance->ranks->len; i++)
        sum += g_array_index(balance->ranks, RankTimes, i).time[activity];
    return sum;
}

static const Frame *opener_of(const OpenmpRegion *region)
{
    for (guint32 i = 0; i < region->location->frame_count; i++)
        if (region->location->frames[i].role == ROLE_USER)
            return &region->location->frames[i];
    return NULL;
}

static gboolean has_uneven_work(const Study *study, const OpenmpRegion *region)
{
    double mean = region->mean_work, extra = region->longest_work - mean;
    double sample_ns = (double)study->work_total.value / MAX(study->work_total.samples, 1);
    double error = sqrt(mean * sample_ns * (region->threads - 1) / region->threads);
    return extra >= MAX(LEAST_IMBALANCE * mean, LEAST_ERRORS * error) &&
           extra * region->threads >= LEAST_EXPLAINED * region->wait;
}

static void describe(Study *study, const OpenmpRegion *region, gboolean is_uneven, Finding *finding)
{
    const char *loss = say(study, "Its %u threads wait there for %s in all", region->threads,
                           say_time(study, region->wait));
    if (region->solo_wait) {
        finding->evidence = say(study, "%s, while one of them computes alone.", loss);
        finding->advice =
            "Share that part among the threads too, or let the others go on (nowait).";
    } else if (is_uneven) {
        finding->evidence = say(study, "%s, since the busiest has %.1f times the mean's work.",
                                loss, (double)region->longest_work / MAX(region->mean_work, 1));
        finding->advice = "Try schedule(dynamic) or schedule(guided) on its loop, or cut the work "
                          "into smaller pieces.";
    } else {
        finding->evidence = say(study, "%s, though each has about the same work in total.", loss);
        finding->advice = "Look for a single or critical block, for steps that are uneven in turn "
                          "(schedule(dynamic)), or for a region too short to be worth its barrier.";
    }
}

static const char *say_unjudged(Study *study, double share)
{
    return say(study, "OpenMP threads wait for %s of their time, but the cause was not judged.",
               say_share(study, share));
}

/* The calls that open regions were not seen, as with Cray's compilers or a static runtime. */
static gboolean mind_unseen_regions(Study *study, guint64 whole)
{
    guint64 wait = time_in(study->balance, ACTIVITY_OPENMP_WAIT);
    if (wait < MAX(LEAST_WAIT * whole, LEAST_LOSS_NS) || found_by(study, find_serial_phase))
        return FALSE;
    return leave_unjudged(study, say_unjudged(study, (double)wait / whole),
                          "Assay did not see where this runtime opens its regions.",
                          "Compare the threads' work with --view flat and --thread.");
}

gboolean find_openmp_imbalance(Study *study, Finding *finding)
{
    const Balance *balance = study->balance;
    if (!balance || !study_has_enough_work(study))
        return FALSE;
    guint64 no_core = time_in(balance, ACTIVITY_NO_CORE), whole = 0;
    for (Activity activity = 0; activity < ACTIVITY_MPI_SETUP; activity++)
        whole += activity == ACTIVITY_NO_CORE ? 0 : time_in(balance, activity);
    if (!balance->regions->len)
        return mind_unseen_regions(study, whole + no_core);
    gboolean had_cores = !query_filters_labels(study->query) && no_core <= MOST_NO_CORE * whole;

    foreach_value(const OpenmpRegion, region, balance->regions) {
        if (region->solo_wait > region->wait / 2 && found_by(study, find_serial_phase))
            continue;
        double share = (double)region->wait / MAX(whole, 1);
        gboolean is_uneven = has_uneven_work(study, region);
        if (region->threads < 2 || region->wait < LEAST_LOSS_NS ||
            share < (is_uneven ? LEAST_WAIT : LONG_WAIT))
            continue;
        if (!is_uneven && !had_cores) {
            /* Of all their time, as in the summary's line on OpenMP. */
            share = (double)region->wait / (whole + no_core);
            leave_unjudged(
                study, say_unjudged(study, share), "They may have waited for one that had no core.",
                query_filters_labels(study->query) ? "Report without --region and --label."
                                                   : "Run it again on cores of its own.");
            continue;
        }
        finding->place = opener_of(region);
        finding->title =
            say(study, "OpenMP threads wait for %s of their time%s.", say_share(study, share),
                region->body && !region->has_more_bodies
                    ? say_where(study, " in ", region->body)
                    : say_where(study, " in a region under ", finding->place));
        describe(study, region, is_uneven, finding);
        cost_share_of_run(study, finding, share);
        finding->view = "ranks";
        return TRUE;
    }
    return FALSE;
}
