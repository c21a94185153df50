#include "collect/parts.h"
#include "collect/valgrind/valgrind.h"

#include <sys/wait.h>

/* Looking at /proc may take this part of a core, or more if it would else be too rare. */
#define LOOK_BUDGET_PARTS 200
#define LONGEST_LOOK_WAIT (2 * SECOND)
/* A large process takes a while to die. */
#define MOST_KILL_ROUNDS 2000
#define KILL_ROUND_US 5000
/* After --timeout: for the other ranks to take their stacks, and for the program to clean up. */
#define PEERS_GRACE SECOND
#define TERMINATION_GRACE (5 * SECOND)
#define DYING_GRACE SECOND

/* While the folder takes nothing, values add up in the segments and not in a queue. */
static void flush_unless_behind(Collection *collection, guint64 now)
{
    if (!file_queue_is_behind(collection->queue))
        tree_drain(collection->tree, now);
    writer_flush(journal_writer(collection->journal));
    schedule_flushed(&collection->schedule, now);
}

/* As a scheduler would, but first we see who holds the memory. */
static void enforce_limit(Collection *collection)
{
    guint64 memory = tree_memory_against(collection->tree, collection->options->memory_limit, TRUE);
    if (memory <= collection->options->memory_limit)
        return;
    collection->outcome.killed_at_memory = memory;
    tree_scan(collection->tree);
    guint64 now = now_ns();
    tree_signal(collection->tree, SIGKILL);
    tree_drain(collection->tree, now);
    journal_settle(collection->journal);
}

static void store_stop(Collection *collection, Assay__Stop__Reason reason)
{
    tree_look(collection->tree);
    tree_look_at_threads(collection->tree,
                         reason == ASSAY__STOP__REASON__TIMED_OUT && !collection->tracing.tracer);
    guint64 now = now_ns();
    tree_drain(collection->tree, now);
    journal_stop(collection->journal, now, reason);
    journal_settle(collection->journal);
}

static void on_signal(int signal, gpointer data)
{
    Collection *collection = data;
    collection->tree->threads.was_stopped |= signal == SIGCONT;
    collection->was_terminated |= signal == SIGTERM;
    collection->has_woken |= signal == SIGCONT;
    if (signal == SIGTERM && !collection->outcome.timed_out) {
        job_end_terminated(collection->job_end);
        store_stop(collection, ASSAY__STOP__REASON__TERMINATED);
    }
}

static void enforce_timeout(Collection *collection)
{
    if (collection->tree->is_joined) {
        collection->outcome.timed_out = now_ns() >= collection->timeout_ns;
        collection->is_told_to_end |= collection->outcome.timed_out;
        return;
    }
    if (now_ns() >= collection->timeout_ns) {
        store_stop(collection, ASSAY__STOP__REASON__TIMED_OUT);
        collection->outcome.timed_out = TRUE;
        collection->timeout_ns = NEVER;
        collection->terminate_ns =
            now_ns() + (rank_has_peers(collection->folder->rank) ? PEERS_GRACE : 0);
        collection->kill_ns = collection->terminate_ns + TERMINATION_GRACE;
    }
    if (now_ns() >= collection->terminate_ns) {
        collection->terminate_ns = NEVER;
        tree_terminate(collection->tree);
    }
    if (now_ns() >= collection->kill_ns) {
        collection->kill_ns = NEVER;
        kill(collection->child.relay.program, SIGKILL);
        tree_signal(collection->tree, SIGKILL);
    }
}

void collection_look(Collection *collection)
{
    gboolean is_behind = file_queue_is_behind(collection->queue);
    Budget *budget = &collection->tree->look_budget;
    budget_begin(budget);
    tree_look(collection->tree);
    if (!is_behind && schedule_wants_reading(&collection->schedule, now_ns()))
        tree_store_levels(collection->tree, now_ns());
    budget_end_within(budget, LOOK_BUDGET_PARTS, LONGEST_LOOK_WAIT);
    census_update(collection->tree->census, &collection->tree->watcher,
                  tree_memory(collection->tree));
    if (tree_root(collection->tree)->watched.memory.vsize) {
        CensusTotal files = census_total(collection->tree->census);
        collection->tree->living_memory = tree_memory(collection->tree) + files.awaited;
        collection->tree->living_files = files.bytes + files.awaited;
    }
    tree_look_at_threads_if_due(collection->tree, TRUE);
    if (collection->job_limit.limit)
        tree_memory_against(collection->tree, collection->job_limit.limit, FALSE);
    if (job_limit_omits_hugetlb(&collection->job_limit))
        collection->tree->outside_limit = tree_hugetlb(collection->tree);
    job_end_mind_memory(collection->job_end,
                        tree_memory(collection->tree) - collection->tree->outside_limit);
    if (collection->options->memory_limit && !collection->outcome.killed_at_memory)
        enforce_limit(collection);
    if (collection->outcome.killed_at_memory)
        tree_signal(collection->tree, SIGKILL);
    guint64 now = now_ns();
    schedule_looked(&collection->schedule, now, tree_memory(collection->tree), budget->next_ns);
    if (schedule_wants_reading(&collection->schedule, now)) {
        gboolean is_peak = collection->schedule.is_peak, is_wanted = is_peak || !is_behind;
        if (is_wanted &&
            (collection->schedule.interval_ns || is_peak || !tree_is_steady(collection->tree, now)))
            tree_store_reading(collection->tree, now);
        schedule_stored(&collection->schedule, now);
        if (is_wanted && !collection->outcome.killed_at_memory &&
            tree_wants_scan(collection->tree, now)) {
            tree_scan(collection->tree);
            writer_flush(journal_writer(collection->journal));
        }
    }
}

/* Returns whether we go on measuring. */
static gboolean mind_own_limits(Collection *collection)
{
    int option = collection->has_quit_measuring ? 0 : own_limit_near();
    if (option) {
        collection->has_quit_measuring = TRUE;
        journal_note(collection->journal, "collector-limit",
                     "Assay itself came near a limit (raise ulimit -%c). From then on it measured "
                     "no new process and no memory over time%s.",
                     option,
                     collection->options->memory_limit ? ", and did not enforce --limit-memory"
                                                       : "");
        writer_flush(journal_writer(collection->journal));
        if (collection->listener)
            listener_refuse(collection->listener);
    }
    return !collection->has_quit_measuring;
}

/* Returns when it is next due. */
static guint64 measure(Collection *collection)
{
    if (schedule_wants_look(&collection->schedule, now_ns()))
        collection_look(collection);
    else
        tree_catch_up(collection->tree);
    tree_look_at_threads_if_due(collection->tree, FALSE);
    enforce_timeout(collection);

    guint64 now = now_ns();
    if (now >= collection->schedule.flush_ns)
        flush_unless_behind(collection, now);
    guint64 next =
        MIN(schedule_next_ns(&collection->schedule), tree_next_check_ns(collection->tree, now));
    return MIN(next, collection->tree->threads.due_ns);
}

static void do_what_is_due(gpointer data)
{
    Collection *collection = data;
    guint64 next = NEVER;
    if (mind_own_limits(collection))
        next = measure(collection);
    else
        enforce_timeout(collection);
    const guint64 others[] = {collection->timeout_ns, collection->terminate_ns,
                              collection->kill_ns};
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
        next = MIN(next, others[i]);
    g_source_set_ready_time(collection->timer, next / 1000 + 1);
}

static gboolean on_timer(GSource *source, GSourceFunc callback, gpointer data)
{
    (void)source, (void)callback;
    do_what_is_due(data);
    return G_SOURCE_CONTINUE;
}

static void on_registration(pid_t pid, SegmentView *segment, gpointer data)
{
    Collection *collection = data;
    if (mind_own_limits(collection))
        tree_agent_registered(collection->tree, pid, segment);
    else if (segment)
        segment_view_free(segment);
}

static void on_offer(int fd, gpointer data)
{
    holdings_offer(journal_holdings(((Collection *)data)->journal), fd);
}

static void on_missed_agents(gpointer data)
{
    journal_note(((Collection *)data)->journal, "collector-behind",
                 "Processes that started while Assay was stopped or had no core were not measured; "
                 "the totals hold their CPU time.");
}

static void usage_add(Assay__Usage *usage, const struct rusage *reaped)
{
    PB_SET(usage, user_ns, usage->user_ns + timeval_to_ns(reaped->ru_utime));
    PB_SET(usage, system_ns, usage->system_ns + timeval_to_ns(reaped->ru_stime));
    PB_SET(usage, max_rss, MAX(usage->max_rss, (guint64)reaped->ru_maxrss << 10));
    PB_SET(usage, minor_faults, usage->minor_faults + reaped->ru_minflt);
    PB_SET(usage, major_faults, usage->major_faults + reaped->ru_majflt);
    PB_SET(usage, voluntary_switches, usage->voluntary_switches + reaped->ru_nvcsw);
    PB_SET(usage, involuntary_switches, usage->involuntary_switches + reaped->ru_nivcsw);
    PB_SET(usage, blocks_in, usage->blocks_in + reaped->ru_inblock);
    PB_SET(usage, blocks_out, usage->blocks_out + reaped->ru_oublock);
}

static void reap_children(Collection *collection)
{
    pid_t program = collection->child.relay.program;
    for (pid_t pid; (pid = child_next_ended());) {
        int status;
        struct rusage usage;
        guint64 now = now_ns();
        if (!tree_reap(collection->tree, pid, &status, &usage))
            continue;
        usage_add(pid == program ? &collection->program_usage : &collection->orphans_usage, &usage);
        if (pid == program) {
            collection->end_ns = now;
            collection->outcome.wait_status = status;
        }
    }
    siginfo_t change = {0};
    if (waitid(P_PID, program, &change, WSTOPPED | WCONTINUED | WNOHANG) == 0 && change.si_pid) {
        /* A stopped job may well be killed next. */
        if (collection->child.relay.stop_requested) {
            tree_drain(collection->tree, now_ns());
            journal_settle(collection->journal);
        }
        relay_program_stopped(&collection->child.relay, change.si_code == CLD_STOPPED);
    }
}

static gboolean on_relayed_signals(int fd, GIOCondition condition, gpointer data)
{
    (void)fd, (void)condition;
    Collection *collection = data;
    if (relay_signals(&collection->child.relay))
        reap_children(collection);
    if (!collection->end_ns)
        collection->has_woken = FALSE;
    return G_SOURCE_CONTINUE;
}

void collection_run(Collection *collection, int signals, GUnixFDSourceFunc on_signals)
{
    static GSourceFuncs timer_functions = {.dispatch = on_timer};
    collection->timer = g_source_new(&timer_functions, sizeof(GSource));
    g_source_set_callback(collection->timer, G_SOURCE_FUNC(do_what_is_due), collection, NULL);
    g_source_set_ready_time(collection->timer, 0);
    g_source_attach(collection->timer, NULL);
    guint watch =
        g_unix_fd_add_full(G_PRIORITY_HIGH, signals, G_IO_IN, on_signals, collection, NULL);
    ProcessTree *tree = collection->tree;
    while (tree->is_joined ? !collection->is_told_to_end && !tree_root(tree)->end_ns
                           : !collection->end_ns) {
        g_main_context_iteration(NULL, TRUE);
        if (tree->has_exits)
            tree_catch_up(tree);
    }
    g_source_remove(watch);
    g_source_destroy(collection->timer);
    g_source_unref(collection->timer);
}

/* With the limit passed, a descendant that was forked at the last moment must go too. */
static void kill_stragglers(Collection *collection)
{
    for (int round = 0; round < MOST_KILL_ROUNDS && tree_signal(collection->tree, SIGKILL);
         round++) {
        g_usleep(KILL_ROUND_US);
        tree_look(collection->tree);
    }
    reap_children(collection);
}

/* Those that outlive the program after --timeout have the rest of their time. */
static void await_stragglers(Collection *collection)
{
    while (collection->kill_ns != NEVER && tree_signal(collection->tree, 0)) {
        g_usleep(KILL_ROUND_US);
        tree_look(collection->tree);
        enforce_timeout(collection);
    }
}

static gboolean has_live_ranks(const ProcessTree *tree)
{
    foreach(const TreeProcess, process, tree->watcher.processes)
        if (!process->end_ns && process->rank.known)
            return TRUE;
    return FALSE;
}

/* A launcher whose job failed may exit while the ranks that it killed are still dying. */
static void await_dying_ranks(Collection *collection)
{
    guint64 deadline = now_ns() + DYING_GRACE;
    while (now_ns() < deadline && has_live_ranks(collection->tree)) {
        g_usleep(KILL_ROUND_US);
        reap_children(collection);
        tree_look(collection->tree);
    }
    reap_children(collection);
}

static void settle_descendants(Collection *collection)
{
    tree_look(collection->tree);
    if (collection->outcome.timed_out)
        await_stragglers(collection);
    else if (collection->outcome.wait_status && !collection->folder->rank.known)
        await_dying_ranks(collection);
    if (collection->outcome.killed_at_memory || collection->outcome.timed_out)
        kill_stragglers(collection);
}

gboolean collect(const CollectOptions *options, Folder *folder, Outcome *outcome, GError **error)
{
    g_auto(Collection) state = {options, folder, .program_usage = ASSAY__USAGE__INIT,
                                .orphans_usage = ASSAY__USAGE__INIT};
    Collection *collection = &state;
    if (options->target)
        return collect_joined(collection, outcome, error);
    if (!(collection->listener = listener_new(error)))
        return FALSE;
    collection_prepare(collection, getpid(), environ);
    const Plan *plan = &collection->plan;
    /* Valgrind refuses to run a program without a place for its findings. */
    gboolean uses_valgrind = valgrind_is_wanted(options->check) && folder->path;
    AgentFate fate = AGENT_KEPT;
    g_auto(GStrv) environment =
        uses_valgrind       ? valgrind_environment()
        : plan->loads_agent ? plan_environment(&plan->settings, options->command[0], &fate, error)
                            : g_get_environ();
    if (!environment)
        return FALSE;
    g_auto(GStrv) command = uses_valgrind
                                ? valgrind_command(options->check, options->command, folder->file)
                                : g_strdupv(options->command);
    g_autoptr(XmlKeeper) keeper = uses_valgrind ? xml_keeper_new(folder->file) : NULL;
    *outcome =
        (Outcome){.exec_error = uses_valgrind ? valgrind_exec_error(options->command[0]) : 0};
    if (outcome->exec_error)
        return TRUE;
    collection->start_ns = now_ns();
    collection->tracing = tracing_start(options, plan, folder, collection->start_ns);
    Child *child = &collection->child;
    *child = (Child){.prepare = tracing_submit, .data = &collection->tracing};
    gboolean has_forked = child_fork(child, command, environment, error);
    tracing_await(&collection->tracing);
    if (!has_forked) {
        tracing_abandon(&collection->tracing);
        return FALSE;
    }
    *outcome = (Outcome){.exec_error = child_await_exec(child)};
    if (outcome->exec_error) {
        tracing_abandon(&collection->tracing);
        child_finish(child);
        return TRUE;
    }
    collection_begin(collection);
    child->relay.on_signal = on_signal;
    child->relay.data = collection;
    collection->tree = tree_new(collection->journal, &plan->settings, collection->listener,
                                child->relay.program, options->command, fate, collection->start_ns,
                                rank_has_peers(folder->rank) ? folder->run_id : NULL);
    tree_plan_thread_looks(collection->tree, collection->start_ns, options->off_cpu);
    collection->job_end = job_end_new(folder, collection->tree,
                                      options->warns_of_memory ? collection->job_limit.limit : 0);
    g_array_append_val(child->others, collection->tracing.tracer);
    watcher_exclude(&collection->tree->watcher, (pid_t *)child->others->data, child->others->len);
    if (keeper)
        xml_keeper_start(keeper, collection->journal, collection->queue, collection->recovery,
                         child->relay.program, options->command[0]);

    listener_start(collection->listener,
                   (ListenerCallbacks){on_registration, on_offer, on_missed_agents, do_what_is_due,
                                       collection});
    collection_run(collection, child->relay.signals, on_relayed_signals);
    if (!collection->outcome.timed_out)
        job_end_program_ended(collection->job_end, collection->outcome.wait_status);
    job_end_free(g_steal_pointer(&collection->job_end));
    settle_descendants(collection);
    if (keeper)
        xml_keeper_finish(keeper);
    *outcome = collection_finish(collection);
    child_finish(child);
    return TRUE;
}
