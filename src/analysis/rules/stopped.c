/* A signal from outside ended the job, as at a scheduler's time limit. */
#include "analysis/measures/endings.h"
#include "analysis/rules/rules.h"

static gboolean was_signalled(const Collector *collector)
{
    return collector->ending.kind == ENDING_SIGNALLED;
}

static gboolean was_terminated(const Collector *collector)
{
    return collector->stop_reason == STOP_TERMINATED;
}

/* With a cause, it does not matter how the program took the signal. */
static gboolean blame_scheduler(Study *study, Finding *finding)
{
    const Collector *collector = first_collector(study->query, was_terminated);
    const CauseText *cause = collector ? stop_cause(collector) : NULL;
    if (!cause)
        return FALSE;
    finding->title = say(study, "The job %s.", cause->words);
    finding->evidence =
        say(study, "The scheduler sent SIGTERM after %s.", say_time(study, collector->stop_ns));
    finding->advice = cause->advice;
    add_last_waits(study, finding, !g_str_equal(cause->code, "time-limit"));
    return TRUE;
}

static gboolean blame_signal(Study *study, Finding *finding)
{
    const Collector *collector = first_collector(study->query, was_signalled);
    if (!collector)
        return FALSE;
    finding->rank = collector->rank;
    finding->title = "The job was stopped before it had finished.";
    finding->evidence = say(study, "Signal %d ended it.", collector->ending.code);
    finding->advice = "If you did not stop it, ask the scheduler's log why.";
    add_last_waits(study, finding, TRUE);
    return TRUE;
}

static gboolean has_no_end(const Collector *collector)
{
    return collector->ending.kind == ENDING_UNKNOWN;
}

/* A SIGKILL of the whole job leaves no trace, so there is news only if ranks were waiting. */
static gboolean blame_cut(Study *study, Finding *finding)
{
    const Collector *collector = first_collector(study->query, has_no_end);
    if (!collector)
        return FALSE;
    finding->severity = SEVERITY_WARNING;
    finding->cost_share = -1;
    finding->title = "The recording ends while ranks wait in MPI.";
    finding->evidence =
        say(study, "It breaks off after %s: the job was killed, or runs on elsewhere.",
            say_time(study, collector->last_ns));
    return add_last_waits(study, finding, FALSE);
}

gboolean find_stopped(Study *study, Finding *finding)
{
    finding->severity = SEVERITY_FATAL;
    finding->cost_share = 1;
    /* A deadlock does not tell what the scheduler did about it. */
    if (found_by(study, find_deadlock) && study->query->profile->to_ns == OPEN_END)
        return blame_scheduler(study, finding);
    return !is_end_explained(study) && (blame_scheduler(study, finding) ||
                                        blame_signal(study, finding) || blame_cut(study, finding));
}
