#include "proc/charge.h"

#include "proc/pss.h"

#include <unistd.h>

/* The part of its anonymous pages that other processes answer for. */
static guint64 ceded_by(const WatchedProcess *process)
{
    return MIN(process->memory.anonymous,
               process->walk.time_ns ? process->walk.rollup.anonymous_ceded : process->inherited);
}

guint64 charge_unshared(const WatchedProcess *process)
{
    return excess_of(process->memory.anonymous,
                     ceded_by(process) + proc_shared_anonymous_pss(&process->walk.rollup));
}

guint64 charge_anonymous(const Watcher *watcher)
{
    guint64 sum = 0, ceded = 0, largest = 0;
    foreach(const WatchedProcess, process, watcher->processes) {
        sum += process->memory.anonymous - ceded_by(process);
        ceded += ceded_by(process);
        largest = MAX(largest, process->memory.anonymous);
    }
    /* The share of those that ended is still in use only as far as these hold its pages. */
    sum += MIN(watcher->unwalked.shared_anonymous_pss, ceded);
    return MAX(sum, largest);
}

static guint64 overhead_of(const WatchedProcess *process)
{
    return process->memory.page_tables + charge_of_agent(process);
}

guint64 charge_total(const Watcher *watcher, const Census *census)
{
    guint64 sum = charge_anonymous(watcher) + census_total(census).bytes;
    foreach(const WatchedProcess, process, watcher->processes)
        sum += overhead_of(process);
    return sum;
}

guint64 charge_doubt(const Watcher *watcher)
{
    guint64 ceded = 0;
    foreach(const WatchedProcess, process, watcher->processes)
        ceded += ceded_by(process);
    return MIN(ceded, pss_estimate(watcher).doubt);
}

guint64 charge_of(const WatchedProcess *process, const Census *census)
{
    if (!process->memory.vsize)
        return 0;
    return process->memory.anonymous - ceded_by(process) + overhead_of(process) +
           MIN(census_share(census, process->pid)->bytes, census_total(census).bytes);
}

guint64 charge_spike(Gauge then, Gauge now, guint64 huge_bytes)
{
    if (now.peak_rss <= then.peak_rss)
        return 0;
    guint64 faulted = excess_of(now.faults, then.faults) * getpagesize() + huge_bytes;
    return MIN(excess_of(now.peak_rss, MAX(then.mapped, now.mapped)), then.anonymous + faulted);
}

guint64 charge_host_huge_bytes(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/vmstat", &text, NULL, NULL);
    return text ? proc_number_after(text, "\nthp_fault_alloc ") * HUGE_PAGE : 0;
}
