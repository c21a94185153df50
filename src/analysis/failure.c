/* The program said that it failed, as a Fortran runtime does at an index out of bounds. */
#include "analysis/endings.h"
#include "analysis/rules.h"

gboolean find_failure(Study *study, Finding *finding)
{
    if (is_end_explained(study))
        return FALSE;
    g_autoptr(GPtrArray) collectors = chosen_collectors(study->query);
    foreach(const Collector, collector, collectors) {
        Ending ending = collector->ending;
        if (ending.kind != ENDING_EXITED || !ending.code || collector->stop_reason)
            continue;
        finding->severity = SEVERITY_FATAL;
        finding->cost_share = 1;
        finding->rank = collector->rank;
        finding->title = "The program reported a failure.";
        finding->evidence = say(study, "Its exit status is %d.", ending.code);
        finding->advice = "Read what it printed last: that names the cause.";
        return TRUE;
    }
    return FALSE;
}
