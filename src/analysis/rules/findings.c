#include "analysis/measures/endings.h"
#include "analysis/rules/rules.h"

typedef struct {
    FindingType type; /* first, so that a finding leads back to its row */
    Rule *rule;
} RuleRow;

#define AS_ROW(rule, code, topic, kind) {{code, topic, kind}, rule},
static const RuleRow rules[] = {RULES(AS_ROW)};

const Finding *found_by(const Study *study, Rule *rule)
{
    foreach_value(const Finding, finding, study->findings)
        if (((const RuleRow *)finding->type)->rule == rule)
            return finding;
    return NULL;
}

gboolean has_ended_badly(const Study *study)
{
    for (guint i = 0; i < study->findings->len; i++)
        if (g_array_index(study->findings, Finding, i).severity == SEVERITY_FATAL)
            return TRUE;
    return found_by(study, find_runaway) != NULL;
}

gboolean has_died(const Study *study)
{
    return has_ended_badly(study) && !found_by(study, find_timed_out) &&
           !found_by(study, find_stopped);
}

gboolean is_end_explained(const Study *study)
{
    return has_ended_badly(study) || study->query->profile->to_ns != OPEN_END;
}

static gboolean is_unfinished(const Collector *collector)
{
    return collector->ending.kind != ENDING_EXITED || collector->stop_reason ||
           kill_cause(collector);
}

gboolean has_run_to_its_end(const Study *study)
{
    return !is_end_explained(study) && !first_collector(study->query, is_unfinished);
}

gboolean is_notable_loss(const Study *study, guint64 value, double least_share)
{
    return value && value >= least_share * study->effort &&
           (study->work->type.unit != UNIT_NANOSECONDS || value >= LEAST_LOSS_NS);
}

void cost_share_of_run(const Study *study, Finding *finding, double share)
{
    finding->cost_share = MIN(share, 1);
    if (study->totals.wall_ns != NOT_MEASURED && study->totals.wall_ns && study->has_all_stacks)
        finding->cost_ns = finding->cost_share * study->totals.wall_ns;
}

void point_at_code(const Study *study, Finding *finding, const Metric *metric)
{
    const Frame *place = finding->place;
    finding->metric = metric;
    finding->view = place && place->file && !frame_is(place, TRAIT_INSTALLED) ? "source"
                    : !profile_holds(study->query->profile, HOLDS_STACKS)     ? "flat"
                                                                              : "tree";
}

static int gravest_first(gconstpointer left, gconstpointer right)
{
    const Finding *a = left, *b = right;
    return a->severity != b->severity ? COMPARE(b->severity, a->severity)
                                      : COMPARE(b->cost_share, a->cost_share);
}

GArray *findings_of(Study *study)
{
    study->findings = g_array_new(FALSE, FALSE, sizeof(Finding));
    for (const RuleRow *row = rules; row < rules + G_N_ELEMENTS(rules); row++) {
        if (row->type.kind == KIND_TIME &&
            (found_by(study, find_tracing) || is_work_elsewhere(study) ||
             is_skewed_by_deadlock(study)))
            continue;
        Finding finding = {
            .type = &row->type,
            .severity = SEVERITY_WARNING,
            .cost_ns = NOT_MEASURED,
            .cost_bytes = NOT_MEASURED,
            .cost_share = -1,
            .rank = NO_RANK,
            .from_ns = NOT_MEASURED,
            .to_ns = NOT_MEASURED,
        };
        if (row->rule(study, &finding))
            g_array_append_val(study->findings, finding);
    }
    g_array_sort(study->findings, gravest_first);
    return g_steal_pointer(&study->findings);
}
