#include "collect/tree/tree.h"

#include <signal.h>
#include <unistd.h>

#define MAX_NAMED_SURVIVORS 5

TreeProcess *tree_find(const ProcessTree *tree, pid_t pid)
{
    return (TreeProcess *)watcher_find(&tree->watcher, pid);
}

static TreeProcess *begin_process(ProcessTree *tree, WatchedProcess *row, const TreeProcess *parent,
                                  guint64 start_ns)
{
    process_init((TreeProcess *)row, tree->journal, tree->settings, ++tree->last_id, parent,
                 parent ? MAX(start_ns, parent->start_ns) : start_ns);
    return (TreeProcess *)row;
}

TreeProcess *tree_add(ProcessTree *tree, pid_t pid, pid_t parent_pid, guint64 start_ns)
{
    TreeProcess *parent = tree_find(tree, parent_pid), *earlier = tree_find(tree, pid);
    if (earlier && !earlier->watched.gone_ns) {
        process_end(earlier, start_ns);
        watcher_set_gone(&tree->watcher, &earlier->watched, start_ns);
    }
    return begin_process(tree, watcher_add(&tree->watcher, pid, NULL), parent, start_ns);
}

TreeProcess *tree_find_or_add(ProcessTree *tree, pid_t pid, pid_t parent_pid, guint64 time_ns)
{
    TreeProcess *process = tree_find(tree, pid);
    if (process && (!process->watched.gone_ns || time_ns <= process->watched.gone_ns))
        return process;
    return tree_add(tree, pid, parent_pid, time_ns);
}

void tree_end_process(ProcessTree *tree, TreeProcess *process, guint64 now)
{
    tree_read_events(tree, process);
    process_end(process, now);
    tree->peak_rss = MAX(tree->peak_rss, process->peak_rss);
    if (process->last_gauge.peak_rss)
        tree_gauge_process(tree, process, process->last_gauge);
}

static void on_checked(Watcher *watcher, WatchedProcess *row, gboolean exists)
{
    ProcessTree *tree = (ProcessTree *)watcher;
    TreeProcess *process = (TreeProcess *)row;
    guint64 now = now_ns();
    const TreeImage *image = process->image;
    guint32 image_id = image ? image->id : 0;
    tree->has_reaper |= image && row->stat.children_faults > process->children_faults &&
                        (!image->segment ||
                         segment_view_header(image->segment)->children_fate == AGENT_NOT_HANDED_ON);
    process->children_faults = row->stat.children_faults;
    gboolean replaced = exists && process_seen(process);
    gboolean runs = exists && !proc_has_ended(&row->stat);
    if (runs && image && !replaced)
        return;
    /* What it said before that change comes first. */
    if (!exists || !process->end_ns)
        tree_hear_agents(tree);
    if (row->gone_ns)
        return;
    if (runs) {
        if (replaced && process->image && process->image->id == image_id)
            process_replace_image(process, now);
        process_decide_image(process, now);
        return;
    }
    guint64 exit_ns = process->exit_watch ? exit_watch_time(process->exit_watch) : 0;
    tree_end_process(tree, process,
                     exit_ns                   ? exit_ns
                     : exists || !row->seen_ns ? now
                                               : row->seen_ns);
    if (exists)
        return;
    proc_usage_add(&tree->gone, process_own_time(process));
    /* If nobody takes over its counters, these are the last word; its agent knows them best. */
    row->stat.user_ns = MAX(row->stat.user_ns, process->user_ns);
    row->stat.system_ns = MAX(row->stat.system_ns, process->system_ns);
}

static Gauge gauge_of(const WatchedProcess *row)
{
    const ProcMemory *memory = &row->memory;
    return (Gauge){memory->peak_rss, memory->anonymous, proc_mapped(memory), row->stat.faults};
}

static void hear_exit(gpointer tree)
{
    ((ProcessTree *)tree)->has_exits = TRUE;
}

static void on_found(Watcher *watcher, WatchedProcess *row, WatchedProcess *parent)
{
    ProcessTree *tree = (ProcessTree *)watcher;
    TreeProcess *process =
        begin_process(tree, row, (TreeProcess *)parent, proc_start_ns(&row->stat));
    process->start_is_coarse = !tree->is_joined;
    if (tree->is_joined)
        process->exit_watch = exit_watch_new(row->pid, &row->stat, hear_exit, tree);
    else
        process_seen(process);
}

static ProcessTree *new_empty_tree(Journal *journal, const AgentSettings *settings,
                                   WatcherScope scope, Census *census)
{
    static const WatcherClient client = {sizeof(TreeProcess), process_clear, .found = on_found,
                                         .checked = on_checked};
    ProcessTree *tree = g_new(ProcessTree, 1);
    *tree = (ProcessTree){.journal = journal,
                          .settings = settings,
                          .census = census,
                          .huge_bytes_before = charge_host_huge_bytes(),
                          .ranks = g_hash_table_new(NULL, NULL),
                          .events = tree_events_new(),
                          .is_joined = scope == SCOPE_JOINED};
    watcher_init(&tree->watcher, scope, &client);
    return tree;
}

ProcessTree *tree_new(Journal *journal, const AgentSettings *settings, Listener *listener,
                      pid_t program, char **command, AgentFate fate, guint64 start_ns,
                      const char *job)
{
    ProcessTree *tree =
        new_empty_tree(journal, settings, SCOPE_DESCENDANTS, census_new(start_ns, job));
    tree->listener = listener;
    TreeProcess *process = tree_add(tree, program, 0, start_ns);
    process->command = g_strdupv(command);
    process->rank = launcher_rank(environ);
    process_exec_announced(process, start_ns, command[0], command, fate);
    if (!proc_is_usable())
        journal_note(journal, "no-proc",
                     "/proc is missing or belongs to another PID namespace, so memory over time, "
                     "resident memory and --limit-memory were not measured.");
    return tree;
}

ProcessTree *tree_join(Journal *journal, const AgentSettings *settings, const JoinTarget *target,
                       guint64 start_ns)
{
    ProcessTree *tree = new_empty_tree(journal, settings, SCOPE_JOINED, census_new(0, NULL));
    /* The target may be the shell that runs us. */
    watcher_exclude(&tree->watcher, &(pid_t){getpid()}, 1);
    ProcStat stat;
    if (!proc_stat(target->pid, &stat) || stat.start_ticks != target->stat.start_ticks)
        stat = target->stat;
    on_found(&tree->watcher, watcher_add(&tree->watcher, target->pid, &stat), NULL);
    tree_root(tree)->command = g_strdupv(target->command);
    /* In one quick pass: a child that is reaped meanwhile brings all its past into our time. */
    foreach(TreeProcess, process, tree->watcher.processes) {
        WatchedProcess *row = &process->watched;
        watcher_read_counters(&tree->watcher, row);
        process->start_ns = start_ns;
        process->peak_before = row->memory.peak_rss;
        process->gauge = gauge_of(row);
        process->before = (ProcUsage){row->stat.user_ns, row->stat.system_ns, row->io};
        proc_usage_add(&tree->before, watched_usage(row));
        watcher_find_children(&tree->watcher, row);
    }
    return tree;
}

void tree_free(ProcessTree *tree)
{
    watcher_clear(&tree->watcher);
    census_free(tree->census);
    g_hash_table_unref(tree->ranks);
    g_array_unref(tree->events);
    g_free(tree);
}

void tree_catch_up(ProcessTree *tree)
{
    gboolean has_exits = tree->has_exits;
    tree->has_exits = FALSE;
    tree_hear_agents(tree);
    foreach(TreeProcess, process, tree->watcher.processes) {
        if (process->image && process->image->drain)
            drain_urgent(process->image->drain);
        /* Until its parent reaps a process, /proc has its final CPU time. */
        if (process_doubtful_since(process) ||
            (has_exits && !process->end_ns && exit_watch_time(process->exit_watch)))
            watcher_check(&tree->watcher, &process->watched);
    }
}

guint64 tree_next_check_ns(const ProcessTree *tree, guint64 now)
{
    guint64 next = G_MAXUINT64;
    foreach(const TreeProcess, process, tree->watcher.processes) {
        guint64 since = process_doubtful_since(process);
        if (since)
            next = MIN(next, now + MAX(2 * MILLISECOND, now - MIN(now, since)));
    }
    return next;
}

void tree_look(ProcessTree *tree)
{
    tree_hear_agents(tree);
    watcher_look(&tree->watcher);
    foreach(TreeProcess, process, tree->watcher.processes) {
        if (process->image && process->image->drain)
            drain_urgent(process->image->drain);
        /* A high-water mark that has not moved since we joined is from an earlier time. */
        const ProcMemory *memory = &process->watched.memory;
        guint64 peak = memory->peak_rss > process->peak_before ? memory->peak_rss : memory->rss;
        process->peak_rss = MAX(process->peak_rss, peak);
        tree->peak_rss = MAX(tree->peak_rss, peak);
        if (memory->vsize)
            tree_gauge_process(tree, process, gauge_of(&process->watched));
        const SegmentView *segment = process->image ? process->image->segment : NULL;
        process->watched.agent_bytes = segment ? segment_view_header(segment)->used : 0;
    }
}

gboolean tree_reap(ProcessTree *tree, pid_t pid, int *status, struct rusage *usage)
{
    if (watcher_excludes(&tree->watcher, pid))
        return watcher_reap(&tree->watcher, pid, status, usage);
    guint64 now = now_ns();
    tree_hear_agents(tree);
    TreeProcess *process = tree_find_or_add(tree, pid, 0, now);
    watcher_check(&tree->watcher, &process->watched);
    watcher_reap(&tree->watcher, pid, status, usage);
    tree_gauge_usage(tree, process, usage);
    /* With no children in them, these are its own figures, and better than the last look's. */
    if (process->watched.seen_ns && !process->watched.stat.children_faults) {
        process->user_ns = timeval_to_ns(usage->ru_utime);
        process->system_ns = timeval_to_ns(usage->ru_stime);
        if (process->id == 1)
            process->peak_rss = MAX(process->peak_rss, (guint64)usage->ru_maxrss << 10);
    }
    struct rusage own = {0};
    if (process->id == 1)
        getrusage(RUSAGE_SELF, &own);
    process->usage = (SharedUsage){timeval_to_ns(usage->ru_utime), timeval_to_ns(usage->ru_stime),
                                   (guint64)usage->ru_maxrss << 10, (guint64)own.ru_maxrss << 10};
    process_set_wait_status(process, *status);
    tree_end_process(tree, process, now);
    process->was_reaped = TRUE;
    return TRUE;
}

guint tree_signal(ProcessTree *tree, int signal)
{
    guint count = 0;
    foreach(TreeProcess, process, tree->watcher.processes) {
        if (process->end_ns || !process->watched.seen_ns || kill(process->watched.pid, signal) != 0)
            continue;
        process->was_killed |= signal == SIGKILL;
        count++;
    }
    return count;
}

void tree_terminate(ProcessTree *tree)
{
    gboolean is_a_rank = launcher_rank(environ).known;
    foreach(const TreeProcess, process, tree->watcher.processes)
        if (!process->end_ns && (process->watched.seen_ns || process->id == 1) &&
            (is_a_rank || !process->rank.known))
            kill(process->watched.pid, SIGTERM);
    tree_signal(tree, SIGCONT);
}

void tree_store_levels(ProcessTree *tree, guint64 now)
{
    foreach(TreeProcess, process, tree->watcher.processes)
        if (process->image && process->image->drain)
            drain_levels(process->image->drain);
    journal_end_levels(tree->journal, now);
}

void tree_drain(ProcessTree *tree, guint64 now)
{
    foreach(TreeProcess, process, tree->watcher.processes) {
        process_write(process);
        if (process->image)
            image_drain(process->image, process->watched.pid);
        if (process->rank.known)
            g_hash_table_add(tree->ranks, GUINT_TO_POINTER(process->rank.rank));
        tree->rank_count = MAX(tree->rank_count, process->rank.count);
    }
    journal_end_flush(tree->journal, now);
    /* A second after a process went, no news of it can still be on the way. */
    watcher_forget(&tree->watcher, excess_of(now, SECOND));
}

void tree_leave(ProcessTree *tree, guint64 now)
{
    gboolean root_has_ended = tree_root(tree)->end_ns != 0;
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;
    foreach(TreeProcess, process, tree->watcher.processes) {
        if (process->end_ns)
            continue;
        PB_SET(&process->ending, kind, ASSAY__ENDING__KIND__LEFT_RUNNING);
        tree_end_process(tree, process, now);
        g_autofree char *name = g_path_get_basename(
            process->command && process->command[0] ? process->command[0] : "?");
        if (count++ < MAX_NAMED_SURVIVORS)
            g_string_append_printf(names, "%s%s (pid %d)", names->len ? ", " : "", name,
                                   process->watched.pid);
    }
    if (tree->has_reaper)
        journal_note(tree->journal, "brief-children",
                     "Children of a process without Assay's agent have no row and no samples if "
                     "they lived between two looks at /proc; the totals hold their CPU time.");
    if (count > MAX_NAMED_SURVIVORS)
        g_string_append_printf(names, " and %u more", count - MAX_NAMED_SURVIVORS);
    if (count && root_has_ended)
        journal_note(tree->journal, "left-running",
                     "Still running when the program ended, and not measured from then on: %s.",
                     names->str);
}
