/* Ranks wait in MPI calls that can never return. */
#include "analysis/hangs/hang.h"
#include "analysis/rules/rules.h"

#define SKEWING_SHARE 0.1

gboolean find_deadlock(Study *study, Finding *finding)
{
    Hang hang = hang_of(study);
    if (hang.kind != HANG_DEADLOCK)
        return FALSE;
    finding->severity = SEVERITY_FATAL;
    finding->cost_share = 1;
    finding->title = hang.title;
    finding->evidence = hang.evidence;
    finding->advice = hang.advice;
    finding->place = hang.place;
    finding->rank = hang.rank;
    finding->from_ns = hang.from_ns;
    finding->to_ns = hang.to_ns;
    return TRUE;
}

gboolean is_skewed_by_deadlock(const Study *study)
{
    const Finding *found = found_by(study, find_deadlock);
    return found && found->to_ns - found->from_ns >= SKEWING_SHARE * found->to_ns;
}

gboolean add_last_waits(Study *study, Finding *finding, gboolean keeps_advice)
{
    Hang hang = hang_of(study);
    if (hang.kind != HANG_WAITING)
        return FALSE;
    finding->evidence = say(study, "%s %s", finding->evidence, hang.evidence);
    finding->advice =
        keeps_advice ? say(study, "%s %s", hang.advice, finding->advice) : hang.advice;
    finding->place = hang.place;
    finding->rank = hang.rank;
    return TRUE;
}
