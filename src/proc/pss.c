#include "proc/pss.h"

#include <unistd.h>

/* The most that one fault maps. */
#define FAULT_AROUND (64 << 10)

#define LARGE_PROCESS ((guint64)1 << 30)
#define TURN_BUDGET_PARTS 200 /* for the small and for the large */
#define FIRST_CREDIT ((gint64)(50 * MILLISECOND))

/* Without the pages of files and shared memory that are new: others may have them too. */
static guint64 carry_known(guint64 pss, const ProcMemory *then, const ProcMemory *now)
{
    return excess_of(pss + now->anonymous,
                     then->anonymous + excess_of(proc_mapped(then), proc_mapped(now)));
}

guint64 pss_carry(guint64 pss, const ProcMemory *then, const ProcMemory *now)
{
    return MIN(carry_known(pss, then, now) + excess_of(proc_mapped(now), proc_mapped(then)),
               now->rss);
}

/* Until a walk says otherwise, what a fork inherited is still its parent's. */
static ProcMemory memory_then(const WatchedProcess *process)
{
    guint64 inherited = process->memory.vsize ? process->inherited : 0;
    return process->walk.time_ns ? process->walk.memory
                                 : (ProcMemory){.rss = inherited, .anonymous = inherited};
}

guint64 pss_of(const WatchedProcess *process)
{
    ProcMemory then = memory_then(process);
    return pss_carry(process->walk.rollup.pss, &then, &process->memory);
}

/*
 * Private pages count in full, so their coming and going leaves no doubt. A shared one cannot be
 * mapped or copied without a fault, nor dropped without a fall in RSS or a fault that makes up for
 * it.
 */
static guint64 doubt_in(const WatchedProcess *process)
{
    const PssWalk *walk = &process->walk;
    const ProcMemory *then = &walk->memory, *now = &process->memory;
    if (!walk->time_ns)
        return process->stat.never_execed ? now->rss : proc_mapped(now);
    guint64 faults = process->stat.faults - walk->stat.faults;
    gboolean is_huge = walk->rollup.has_huge_pages;
    guint64 remapped = faults * (is_huge ? HUGE_PAGE : FAULT_AROUND);
    guint64 unshared =
        faults * (is_huge ? HUGE_PAGE : getpagesize()) + excess_of(then->anonymous, now->anonymous);
    /* A child that we never saw may have shared its pages just at the walk. */
    if (process->stat.children_faults != walk->stat.children_faults)
        unshared = G_MAXUINT64;
    return MIN(unshared, MIN(walk->rollup.shared, then->anonymous)) +
           MIN(remapped, proc_mapped(then)) + distance_between(proc_mapped(then), proc_mapped(now));
}

PssEstimate pss_estimate(const Watcher *watcher)
{
    /* Processes outside such a tree may share even its anonymous pages. */
    gboolean is_joined = watcher->scope == SCOPE_JOINED;
    PssEstimate sum = {.doubt = watcher->unwalked.doubt};
    guint64 most_mapped = 0, most_mapped_then = 0, most_anonymous = 0, others_share = 0;
    foreach(const WatchedProcess, process, watcher->processes) {
        const PssWalk *walk = &process->walk;
        const ProcMemory *now = &process->memory, then = memory_then(process);
        if (!now->vsize)
            continue;
        guint64 own = carry_known(walk->rollup.pss, &then, now);
        sum.pss += own;
        others_share += excess_of(carry_known(walk->rollup.rss, &then, now), own);
        /* The walk's figures are the better: the counters lag, and lack shared memory in swap. */
        sum.rss += excess_of(walk->rollup.rss + now->rss, walk->memory.rss);
        sum.swap += excess_of(walk->rollup.swap + now->swap, walk->memory.swap);
        sum.vsize += now->vsize;
        sum.doubt += doubt_in(process);
        sum.exposed += is_joined ? now->rss : proc_mapped(now);
        sum.has_faulted |= !walk->time_ns || process->stat.faults != walk->stat.faults;
        most_mapped = MAX(most_mapped, proc_mapped(now));
        most_mapped_then = MAX(most_mapped_then, proc_mapped(&then));
        most_anonymous = MAX(most_anonymous, now->anonymous);
    }
    /* The share of those that ended is still in use only as far as these hold its pages. */
    sum.pss += MIN(watcher->unwalked.shared_pss, others_share);
    /* New shared pages may be the same ones in every process. */
    sum.pss += excess_of(most_mapped, most_mapped_then);
    sum.pss = MIN(MAX(sum.pss, is_joined ? 0 : most_anonymous), sum.rss);
    return sum;
}

/* Also reads its memory anew, which is zero if it has ended. */
static gboolean walk_process(WatchedProcess *process, guint64 now)
{
    pid_t thread = proc_live_thread(process->pid, &process->stat);
    ProcRollup rollup;
    gboolean is_walked = proc_rollup(thread, &rollup);
    process->walk_tried_ns = now;
    if (!proc_memory(thread, &process->memory)) {
        process->memory = (ProcMemory){0};
        process->walk = (PssWalk){0};
        return FALSE;
    }
    if (is_walked)
        process->walk = (PssWalk){now, process->stat, process->memory, rollup};
    return is_walked;
}

/* Those that we walked before it may have been charged for all of what it has mapped meanwhile. */
static guint64 counted_twice(const PssWalk *walk, const ProcMemory *before)
{
    guint64 gained =
        MIN(excess_of(proc_mapped(&walk->memory), proc_mapped(before)), walk->rollup.shared);
    double share = (double)proc_shared_pss(&walk->rollup);
    return gained ? (guint64)(share * (double)gained / (double)walk->rollup.shared) : 0;
}

/* In the middle of an exit or an exec, it still shares pages that /proc no longer shows. */
static gboolean is_letting_go(const WatchedProcess *process)
{
    return !process->memory.vsize || (!process->stat.start_code && process->stat.state != 'Z');
}

gboolean pss_walk_all(Watcher *watcher, pid_t *closed)
{
    guint64 now = now_ns(), rss = pss_estimate(watcher).rss;
    gboolean is_whole = TRUE, is_first = TRUE;
    memset(&watcher->unwalked, 0, sizeof watcher->unwalked);
    foreach(WatchedProcess, process, watcher->processes) {
        if (!watched_runs(process) || process->borrows_memory)
            continue;
        watcher->unwalked.doubt += is_letting_go(process) ? rss : 0;
        const ProcMemory before = process->memory, *after = &process->memory;
        PssWalk *walk = &process->walk;
        gboolean is_walked = before.vsize && walk_process(process, now);
        if (is_walked && !is_first) {
            walk->rollup.pss = excess_of(walk->rollup.pss, counted_twice(walk, &before));
        } else if (!is_walked && after->vsize && closed) {
            *walk =
                (PssWalk){now, process->stat, *after,
                          .rollup = {.pss = after->rss, .rss = after->rss, .swap = after->swap}};
            *closed = *closed ? *closed : process->pid;
        }
        watcher->unwalked.doubt += distance_between(before.rss, after->rss);
        is_whole &= is_walked;
        is_first &= !is_walked;
    }
    return is_whole;
}

static int stalest_first(gconstpointer left, gconstpointer right)
{
    const WatchedProcess *a = *(WatchedProcess *const *)left, *b = *(WatchedProcess *const *)right;
    return a->walk_tried_ns != b->walk_tried_ns ? COMPARE(a->walk_tried_ns, b->walk_tried_ns)
                                                : COMPARE(a->memory.rss, b->memory.rss);
}

void pss_walk_in_turns(Watcher *watcher, PssCredit *credit, guint64 now)
{
    gint64 earned = credit->credited_ns ? (gint64)(now - credit->credited_ns) / TURN_BUDGET_PARTS
                                        : FIRST_CREDIT;
    credit->credited_ns = now;
    g_autoptr(GPtrArray) queue = g_ptr_array_copy(watcher->processes, NULL, NULL);
    g_ptr_array_sort(queue, stalest_first);
    for (int is_large = 0; is_large <= 1; is_large++) {
        gint64 left = credit->credit_ns[is_large] + earned;
        gboolean is_saving = FALSE;
        foreach(WatchedProcess, process, queue) {
            guint64 rss = process->memory.rss, cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
            if (!rss || (rss >= LARGE_PROCESS) != is_large)
                continue;
            if ((is_saving = left < (gint64)(rss >> 20) * PSS_WALK_NS_PER_MIB))
                break;
            /* The walk shows what it has of those that ended. */
            memset(&watcher->unwalked, 0, sizeof watcher->unwalked);
            if (!walk_process(process, now))
                process->walk = (PssWalk){0};
            left -= (gint64)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
        }
        credit->credit_ns[is_large] = is_saving ? left : MIN(left, FIRST_CREDIT);
    }
}
