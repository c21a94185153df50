/* A signal from outside ended the job, as at a scheduler's time limit. */
#include "analysis/endings.h"
#include "analysis/rules.h"

static gboolean was_signalled(const Collector *collector)
{
    return collector->ending.kind == ENDING_SIGNALLED;
}

gboolean find_stopped(Study *study, Finding *finding)
{
    const Collector *collector = first_collector(study->query, was_signalled);
    if (!collector || is_end_explained(study))
        return FALSE;
    finding->severity = SEVERITY_FATAL;
    finding->cost_share = 1;
    finding->rank = collector->rank;
    finding->title = "The job was stopped before it had finished.";
    finding->evidence = say(study, "Signal %d ended it.", collector->ending.code);
    finding->advice = "If you did not stop it, ask the scheduler's log why.";
    return TRUE;
}
