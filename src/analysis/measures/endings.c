#include "analysis/measures/endings.h"

#include "base/containers.h"

#include <signal.h>

static gboolean was_killed(Ending ending)
{
    return (ending.kind == ENDING_SIGNALLED && ending.code == SIGKILL) ||
           (ending.kind == ENDING_EXITED && ending.code == 128 + SIGKILL);
}

/* The kernel counts kills for a whole cgroup, so one is ours only if our process got SIGKILL. */
KillCause kill_cause(const Collector *collector)
{
    if (collector->killed_at_memory)
        return KILL_BY_LIMIT;
    gboolean any = was_killed(collector->ending);
    foreach(const Process, process, collector->processes)
        any |= was_killed(process->ending);
    if (!any || collector->out_of_memory_kills == NOT_MEASURED)
        return KILL_NONE;
    if (collector->out_of_memory_kills)
        return KILL_BY_KERNEL;
    return was_killed(collector->ending) && collector->stop_reason != STOP_TIMED_OUT ? KILL_BY_OTHER
                                                                                     : KILL_NONE;
}

GPtrArray *chosen_collectors(const Query *query)
{
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);
    GPtrArray *collectors = g_ptr_array_new();
    foreach(const Process, process, query->processes)
        if (g_hash_table_add(met, process->collector))
            g_ptr_array_add(collectors, process->collector);
    return collectors;
}

const Collector *first_collector(const Query *query, gboolean (*passes)(const Collector *))
{
    foreach(const Process, process, query->processes)
        if (passes(process->collector))
            return process->collector;
    return NULL;
}

/*
 * The launcher kills the other ranks, so a cause that has to do with memory is the first one. Ranks
 * that share a cgroup all see its count of kills, and the one that the kernel took ends first.
 */
static gboolean explains_better(const Collector *collector, const Collector *other)
{
    return !other || kill_cause(other) == KILL_BY_OTHER ||
           (kill_cause(collector) != KILL_BY_OTHER && collector->last_ns < other->last_ns);
}

const Collector *first_killed(const Query *query)
{
    g_autoptr(GPtrArray) collectors = chosen_collectors(query);
    const Collector *killed = NULL;
    foreach(const Collector, collector, collectors)
        if (kill_cause(collector) && explains_better(collector, killed))
            killed = collector;
    return killed;
}

guint64 memory_outside_limit(const Collector *collector)
{
    return collector->highest_memory - collector->highest_limited;
}

static const CauseText cause_texts[CAUSE_COUNT] = {
    [CAUSE_TIME_LIMIT] = {"time-limit", "reached its time limit",
                          "Its last stacks show whether it was stuck or needs more time."},
    [CAUSE_CANCELLED] = {"cancelled", "was cancelled",
                         "That comes of scancel, or of a batch script that ends before its steps."},
    [CAUSE_REQUEUED] = {"requeued", "was requeued", "Its next start gets a recording of its own."},
    [CAUSE_PREEMPTED] = {"preempted", "was preempted",
                         "A job of higher priority took its place. Submit it again."},
    [CAUSE_NODE_FAILURE] = {"node-failure", "lost a node",
                            "Submit it again, and tell the cluster's staff if that recurs."},
};

const CauseText *stop_cause(const Collector *collector)
{
    foreach(const Collector, peer, collector->recording->collectors)
        if (peer->stop_cause)
            return &cause_texts[peer->stop_cause];
    return NULL;
}

gboolean was_struck(const Process *process)
{
    const Collector *collector = process->collector;
    gboolean starts_rank = process->parent && process->parent->rank != process->rank;
    return !collector->stop_reason && (collector->ending.kind == ENDING_SIGNALLED ||
                                       (starts_rank && process->ending.kind == ENDING_SIGNALLED));
}

const Crash *first_crash(const Query *query)
{
    foreach(const Crash, crash, query->profile->crashes)
        if (crash->thread ? query_has_thread(query, crash->thread)
                          : query_has_process(query, crash->process))
            return crash;
    return NULL;
}

guint64 process_life_ns(const Process *process)
{
    guint64 end_ns = process->account.end_ns == NOT_MEASURED ? process->collector->last_ns
                                                             : process->account.end_ns;
    return end_ns - MIN(process->account.start_ns, end_ns);
}
