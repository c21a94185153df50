#include "analysis/rules.h"

typedef struct {
    FindingType type; /* first, so that a finding leads back to its row */
    Rule *rule;
} Row;

/* A rule may give way to one above it that explains the same loss. */
static const Row rules[] = {
    {{"crash", "Crashed", KIND_CRASH}, find_crash},
    {{"hot-spot", "Hot spot", KIND_TIME}, find_hot_spot},
};

const Finding *found_by(const Study *study, Rule *rule)
{
    for (guint i = 0; i < study->findings->len; i++) {
        const Finding *finding = &g_array_index(study->findings, Finding, i);
        if (((const Row *)finding->type)->rule == rule)
            return finding;
    }
    return NULL;
}

void cost_share_of_run(const Study *study, Finding *finding, double share)
{
    finding->cost_share = MIN(share, 1);
    if (study->totals.wall_ns != NOT_MEASURED && study->has_all_stacks)
        finding->cost_ns = finding->cost_share * study->totals.wall_ns;
}

void point_at_code(const Study *study, Finding *finding, const Metric *metric)
{
    const Frame *place = finding->place;
    finding->metric = metric;
    finding->view = place && place->file && !is_installed(place) ? "source"
                    : study->query->profile->has_only_pairs      ? "flat"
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
    for (const Row *row = rules; row < rules + G_N_ELEMENTS(rules); row++) {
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
