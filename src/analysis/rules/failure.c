/* The program said that it failed, as a Fortran runtime does at an index out of bounds. */
#include "analysis/measures/endings.h"
#include "analysis/rules/rules.h"

static gboolean has_failed(const Collector *collector)
{
    return collector->ending.kind == ENDING_EXITED && collector->ending.code &&
           !collector->stop_reason;
}

gboolean find_failure(Study *study, Finding *finding)
{
    const Collector *collector = first_collector(study->query, has_failed);
    if (!collector || is_end_explained(study))
        return FALSE;
    finding->severity = SEVERITY_FATAL;
    finding->cost_share = 1;
    finding->rank = collector->rank;
    finding->title = "The program reported a failure.";
    finding->evidence = say(study, "Its exit status is %d.", collector->ending.code);
    finding->advice = "Read what it printed last: that names the cause.";
    add_last_waits(study, finding, TRUE);
    return TRUE;
}
