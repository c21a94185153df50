#include "proc/watcher.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_RETRIES 8

void watcher_init(Watcher *watcher, WatcherScope scope, const WatcherClient *client)
{
    static const WatcherClient plain = {.size = sizeof(WatchedProcess)};
    *watcher = (Watcher){.scope = scope,
                         .client = client ? client : &plain,
                         .processes = g_ptr_array_new(),
                         .by_pid = g_hash_table_new(NULL, NULL),
                         .excluded = g_hash_table_new(NULL, NULL),
                         .root_io = -1};
}

static void free_process(const Watcher *watcher, WatchedProcess *process)
{
    if (watcher->client->clear)
        watcher->client->clear(process);
    g_free(process);
}

void watcher_clear(Watcher *watcher)
{
    foreach(WatchedProcess, process, watcher->processes)
        free_process(watcher, process);
    g_ptr_array_unref(watcher->processes);
    g_hash_table_unref(watcher->by_pid);
    g_hash_table_unref(watcher->excluded);
    if (watcher->root_io >= 0)
        close(watcher->root_io);
}

static gboolean is_tree(const Watcher *watcher)
{
    return watcher->scope == SCOPE_DESCENDANTS || watcher->scope == SCOPE_JOINED;
}

WatchedProcess *watcher_find(const Watcher *watcher, pid_t pid)
{
    return g_hash_table_lookup(watcher->by_pid, GINT_TO_POINTER(pid));
}

/* Only one that is not known to be gone. */
static WatchedProcess *find_present(const Watcher *watcher, pid_t pid)
{
    WatchedProcess *process = watcher_find(watcher, pid);
    return process && !process->gone_ns ? process : NULL;
}

WatchedProcess *watcher_add(Watcher *watcher, pid_t pid, const ProcStat *stat)
{
    WatchedProcess *earlier = find_present(watcher, pid);
    if (earlier)
        watcher_set_gone(watcher, earlier, now_ns());
    WatchedProcess *process = g_malloc0(watcher->client->size);
    process->pid = pid;
    process->inherited = G_MAXUINT64;
    if (stat) {
        process->stat = *stat;
        process->seen_ns = now_ns();
    }
    g_ptr_array_add(watcher->processes, process);
    g_hash_table_insert(watcher->by_pid, GINT_TO_POINTER(pid), process);
    if (is_tree(watcher) && !watcher->root)
        watcher->root = process;
    if (process == watcher->root && watcher->scope == SCOPE_JOINED && !watcher->client->skips_io)
        watcher->root_io = proc_open(pid, "io");
    return process;
}

void watcher_exclude(Watcher *watcher, const pid_t *pids, gsize count)
{
    for (gsize i = 0; i < count; i++)
        g_hash_table_add(watcher->excluded, GINT_TO_POINTER(pids[i]));
}

gboolean watcher_excludes(const Watcher *watcher, pid_t pid)
{
    return g_hash_table_contains(watcher->excluded, GINT_TO_POINTER(pid));
}

ProcUsage watched_usage(const WatchedProcess *process)
{
    const ProcStat *stat = &process->stat;
    return (ProcUsage){stat->user_ns + stat->children_user_ns,
                       stat->system_ns + stat->children_system_ns, process->io};
}

/* Its address space has ended, and its part of the shared pages goes to any other sharers. */
static void end_walk(Watcher *watcher, WatchedProcess *process)
{
    const PssWalk *walk = &process->walk;
    watcher->unwalked.shared_pss += proc_shared_pss(&walk->rollup);
    watcher->unwalked.shared_anonymous_pss += proc_shared_anonymous_pss(&walk->rollup);
    watcher->unwalked.doubt += walk->rollup.shared;
    process->walk = (PssWalk){0};
}

static void lose_memory(Watcher *watcher, WatchedProcess *process)
{
    end_walk(watcher, process);
    process->memory = (ProcMemory){0};
}

void watcher_set_gone(Watcher *watcher, WatchedProcess *process, guint64 time_ns)
{
    lose_memory(watcher, process);
    process->gone_ns = time_ns;
}

/* In state X it is being reaped, and its parent already has its counters. */
static gboolean read_stat(pid_t pid, ProcStat *stat)
{
    return proc_stat(pid, stat) && stat->state != 'X';
}

static gboolean is_in_scope(const Watcher *watcher, pid_t pid, pid_t parent)
{
    for (int retries = 0; is_tree(watcher);) {
        const WatchedProcess *known = find_present(watcher, parent);
        if ((known && known->seen_ns) || (parent == getpid() && watcher->scope != SCOPE_JOINED))
            break;
        /* If an ancestor has just ended, the process has a new line of them. */
        ProcStat stat;
        if (parent <= 1 ||
            (!proc_stat(parent, &stat) && (++retries > MOST_RETRIES || !proc_stat(pid, &stat))))
            return FALSE;
        parent = stat.parent;
    }
    return TRUE;
}

/* The kernel adds a process's counters to those of the one that waits for it. */
static gboolean has_heir(const Watcher *watcher, const WatchedProcess *process)
{
    const WatchedProcess *parent = watcher_find(watcher, process->stat.parent);
    if (!parent)
        return watcher->scope == SCOPE_DESCENDANTS;
    return !parent->has_no_heir && !(process->parent_ignores && parent->stat.ignores_children);
}

gboolean watcher_check(Watcher *watcher, WatchedProcess *process)
{
    if (!proc_is_usable())
        return FALSE;
    ProcStat stat;
    gboolean exists = read_stat(process->pid, &stat) &&
                      (process->seen_ns ? stat.start_ticks == process->stat.start_ticks
                                        : is_in_scope(watcher, process->pid, stat.parent));
    if (exists) {
        const WatchedProcess *parent = is_tree(watcher) ? find_present(watcher, stat.parent) : NULL;
        process->stat = stat;
        process->seen_ns = now_ns();
        process->parent_ignores = parent && parent->stat.ignores_children;
        process->borrows_memory = parent && !process->owns_memory && !proc_has_ended(&stat) &&
                                  proc_borrows_memory(process->pid, &stat);
    }
    if (watcher->client->checked)
        watcher->client->checked(watcher, process, exists);
    if (!exists && !process->gone_ns) {
        process->has_no_heir = !has_heir(watcher, process);
        if (process->has_no_heir)
            proc_usage_add(&watcher->reaped, watched_usage(process));
        process->gone_ns = now_ns();
    }
    if (!watched_runs(process))
        lose_memory(watcher, process);
    return watched_runs(process);
}

static void read_memory(Watcher *watcher, WatchedProcess *process, pid_t thread)
{
    gboolean is_new = !process->memory.vsize;
    if (process->borrows_memory || !proc_memory(thread, &process->memory)) {
        lose_memory(watcher, process);
        return;
    }
    watcher->peak_rss = MAX(watcher->peak_rss, process->memory.peak_rss);
    const ProcStat *now = &process->stat, *then = &process->walk.stat;
    if (now->start_stack != then->start_stack || now->never_execed != then->never_execed)
        end_walk(watcher, process);
    const WatchedProcess *parent = watcher_find(watcher, now->parent);
    if (!now->never_execed || (is_new && !parent))
        process->inherited = 0;
    else if (is_new)
        process->inherited =
            MIN(process->inherited, MIN(process->memory.anonymous, parent->memory.anonymous));
}

void watcher_read_counters(Watcher *watcher, WatchedProcess *process)
{
    if (!process->seen_ns || process->gone_ns)
        return;
    pid_t thread = proc_live_thread(process->pid, &process->stat);
    if (!watcher->client->skips_io)
        process->has_io |= (process == watcher->root && watcher->root_io >= 0 &&
                            proc_reread_io(watcher->root_io, &process->io)) ||
                           proc_io(thread, &process->io, NULL);
    watcher->has_io |= process->has_io;
    if (watched_runs(process))
        read_memory(watcher, process, thread);
}

void watcher_find_children(Watcher *watcher, WatchedProcess *parent)
{
    g_autoptr(GArray) children = proc_children(parent ? parent->pid : getpid());
    for (guint i = 0; i < children->len; i++) {
        pid_t pid = g_array_index(children, pid_t, i);
        ProcStat stat;
        if (find_present(watcher, pid) || watcher_excludes(watcher, pid) ||
            !read_stat(pid, &stat) || !is_in_scope(watcher, pid, stat.parent))
            continue;
        WatchedProcess *child = watcher_add(watcher, pid, &stat);
        if (watcher->client->found)
            watcher->client->found(watcher, child, parent);
    }
}

static void look_at(Watcher *watcher, WatchedProcess *process)
{
    gboolean runs = watcher_check(watcher, process);
    watcher_read_counters(watcher, process);
    if (runs && is_tree(watcher))
        watcher_find_children(watcher, process);
}

void watcher_look(Watcher *watcher)
{
    if (watcher->scope == SCOPE_DESCENDANTS)
        watcher_find_children(watcher, NULL);
    /* Parents first: a child that is reaped meanwhile is then missed once, never counted twice. */
    foreach(WatchedProcess, process, watcher->processes)
        if (!process->gone_ns)
            look_at(watcher, process);
    g_autoptr(GDir) host = watcher->scope == SCOPE_HOST ? g_dir_open("/proc", 0, NULL) : NULL;
    for (const char *name; host && (name = g_dir_read_name(host));)
        if (g_ascii_isdigit(*name) && !find_present(watcher, atoi(name)))
            look_at(watcher, watcher_add(watcher, atoi(name), NULL));
}

gboolean watcher_reap(Watcher *watcher, pid_t pid, int *status, struct rusage *usage)
{
    if (g_hash_table_remove(watcher->excluded, GINT_TO_POINTER(pid))) {
        wait4(pid, status, __WALL, usage);
        return FALSE;
    }
    /* The kernel adds a child's I/O to whoever reaps it. A zombie's own file is closed to us. */
    ProcUsage before = {0}, after = {0};
    gsize cost = 0;
    gboolean has_io = proc_io(getpid(), &before.io, &cost);
    wait4(pid, status, __WALL, usage);
    watcher->has_io |= has_io && proc_io(getpid(), &after.io, NULL);
    before.io.read_chars += cost;
    after.user_ns = timeval_to_ns(usage->ru_utime);
    after.system_ns = timeval_to_ns(usage->ru_stime);
    proc_usage_add(&watcher->reaped, proc_usage_since(before, after));
    watcher->peak_rss = MAX(watcher->peak_rss, (guint64)usage->ru_maxrss << 10);
    WatchedProcess *process = find_present(watcher, pid);
    if (process)
        watcher_set_gone(watcher, process, now_ns());
    return TRUE;
}

void watcher_forget(Watcher *watcher, guint64 time_ns)
{
    guint kept = 0;
    foreach(WatchedProcess, process, watcher->processes) {
        if (process == watcher->root || !process->gone_ns || process->gone_ns > time_ns) {
            watcher->processes->pdata[kept++] = process;
            continue;
        }
        if (watcher_find(watcher, process->pid) == process)
            g_hash_table_remove(watcher->by_pid, GINT_TO_POINTER(process->pid));
        free_process(watcher, process);
    }
    g_ptr_array_set_size(watcher->processes, (int)kept);
}

ProcUsage watcher_usage(Watcher *watcher)
{
    ProcUsage sum = watcher->reaped;
    foreach(const WatchedProcess, process, watcher->processes)
        if (!process->gone_ns)
            proc_usage_add(&sum, watched_usage(process));
    proc_usage_add(&watcher->highest, proc_usage_since(watcher->highest, sum));
    return watcher->highest;
}
