/* Finds in the kernel's high-water marks of RSS the peaks of memory that no look saw. */
#include "collect/tree/tree.h"

/* The kernel's counts of pages are loose by about this much. */
#define SLACK (1 << 20)

static guint64 spike_between(const ProcessTree *tree, Gauge then, Gauge now)
{
    /* The host's count is costly, and seldom makes a difference. */
    guint64 least = charge_spike(then, now, 0), most = charge_spike(then, now, now.peak_rss);
    if (most <= MAX(least, now.anonymous) + SLACK)
        return least;
    return charge_spike(then, now, excess_of(charge_host_huge_bytes(), tree->huge_bytes_before));
}

void tree_gauge_process(ProcessTree *tree, TreeProcess *process, Gauge now)
{
    Gauge then = process->gauge;
    if (now.peak_rss < then.peak_rss && now.anonymous)
        then = (Gauge){.faults = then.faults}; /* an exec has reset the mark */
    guint64 spike = spike_between(tree, then, now);
    process->peak_anonymous = MAX(process->peak_anonymous, MAX(spike, now.anonymous));
    process->gauge = now;
    if (process->id == 1)
        tree->unseen_gain = now.anonymous ? 0 : excess_of(spike, then.anonymous);
    tree->peak_anonymous = MAX(tree->peak_anonymous, process->peak_anonymous);
}

/* That of a child starts at ours. */
static gboolean is_new_mark(guint64 mark, guint64 known)
{
    struct rusage own;
    getrusage(RUSAGE_SELF, &own);
    return mark > MAX(known, (guint64)own.ru_maxrss << 10) + SLACK;
}

void tree_gauge_usage(ProcessTree *tree, TreeProcess *process, const struct rusage *usage)
{
    Gauge all = {(guint64)usage->ru_maxrss << 10, 0, process->gauge.mapped,
                 usage->ru_minflt + usage->ru_majflt};
    if (all.peak_rss > tree->reaped.peak_rss)
        tree->reaped = all;
    if (process->id != 1 || !process->watched.seen_ns || process->watched.stat.children_faults ||
        !is_new_mark(all.peak_rss, process->peak_rss))
        return;
    /* If its last image has reported a lower mark, this is an earlier image's. */
    if (process->had_reported)
        process->gauge = (Gauge){0};
    process->last_gauge = all;
}

void tree_gauge_reaped(ProcessTree *tree)
{
    if (tree->peak_anonymous && !is_new_mark(tree->reaped.peak_rss, tree->peak_rss))
        return;
    guint64 spike = spike_between(tree, (Gauge){0}, tree->reaped);
    tree->peak_anonymous = MAX(tree->peak_anonymous, spike);
}
