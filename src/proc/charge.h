/*
 * Memory as a cgroup would charge it, less what the kernel could drop: anonymous pages, page tables
 * and the files of census.h. A page counts once, however many processes have it.
 */
#pragma once

#include "proc/census.h"

/* Of the tree. Forks are taken to share what they shared at the last walk, or at their birth. */
guint64 charge_anonymous(const Watcher *watcher);
guint64 charge_total(const Watcher *watcher, const Census *census);
/* The most by which copies since the last walk can have raised it. */
guint64 charge_doubt(const Watcher *watcher);

/* One process's share. */
guint64 charge_of(const WatchedProcess *process, const Census *census);
/* Its anonymous pages that no other process has. */
guint64 charge_unshared(const WatchedProcess *process);

/* The part of the agent's tables that is in RAM. */
static inline guint64 charge_of_agent(const WatchedProcess *process)
{
    return MIN(process->memory.shared, process->agent_bytes);
}

/* What is known of a process at one moment. */
typedef struct {
    guint64 peak_rss, anonymous, mapped, faults;
} Gauge;

/*
 * The anonymous memory at a high-water mark of RSS that was set between two moments; else 0. The
 * mark counts the pages of files too, and they may have come and gone; but anonymous ones take a
 * fault each, unless they are among the `huge_bytes` of transparent huge pages.
 */
guint64 charge_spike(Gauge then, Gauge now, guint64 huge_bytes);

/* Of the transparent huge pages that faults have brought, on the whole host and since its boot. */
guint64 charge_host_huge_bytes(void);
