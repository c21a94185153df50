/* --timeout ended the job, which was either slow or stuck. */
#include "analysis/measures/endings.h"
#include "analysis/rules/rules.h"
#include "profile/mpi_state.h"

/* Of every rank's time. Some rank of a job that gets on is computing. */
#define MOSTLY_IN_MPI 0.9

static gboolean all_ranks_wait(const Balance *balance)
{
    foreach_value(const RankTimes, rank, balance->ranks)
        if (!rank->in_mpi || rank->in_mpi < MOSTLY_IN_MPI * (rank->in_mpi + rank->busy))
            return FALSE;
    return balance->ranks->len > 1;
}

static gboolean has_timed_out(const Collector *collector)
{
    return collector->stop_reason == STOP_TIMED_OUT;
}

gboolean find_timed_out(Study *study, Finding *finding)
{
    const Collector *collector = first_collector(study->query, has_timed_out);
    if (!collector || is_end_explained(study))
        return FALSE;
    /* Without the ranks' calls, all that is left is a guess from the whole run. */
    gboolean is_deadlock =
        !has_mpi_states(study->query->profile) && study->balance && all_ranks_wait(study->balance);
    finding->severity = SEVERITY_FATAL;
    finding->cost_share = 1;
    finding->title = is_deadlock ? "The job ran out of time while every rank waited in MPI."
                                 : "The job ran out of time.";
    finding->evidence =
        say(study, "--timeout ended it after %s.", say_time(study, collector->stop_ns));
    finding->advice = is_deadlock ? "Look for calls that do not match in its last stacks."
                                  : "Its last stacks show whether it was stuck.";
    add_last_waits(study, finding, FALSE);
    return TRUE;
}
