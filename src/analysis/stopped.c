/* A signal from outside ended the job, as at a scheduler's time limit. */
#include "analysis/endings.h"
#include "analysis/rules.h"

gboolean find_stopped(Study *study, Finding *finding)
{
    if (is_end_explained(study))
        return FALSE;
    g_autoptr(GPtrArray) collectors = chosen_collectors(study->query);
    foreach(const Collector, collector, collectors) {
        Ending ending = collector->ending;
        if (ending.kind != ENDING_SIGNALLED)
            continue;
        finding->severity = SEVERITY_FATAL;
        finding->cost_share = 1;
        finding->rank = collector->rank;
        finding->title = "The job was stopped before it had finished.";
        finding->evidence = say(study, "Signal %d ended it.", ending.code);
        finding->advice = "If you did not stop it, ask the scheduler's log why.";
        return TRUE;
    }
    return FALSE;
}
