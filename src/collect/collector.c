#include "collect/collector.h"

#include "base/error.h"
#include "collect/launch.h"
#include "collect/plan.h"
#include "collect/relay.h"
#include "collect/resources.h"
#include "collect/run_record.h"
#include "collect/schedule.h"

#include <glib-unix.h>
#include <sys/wait.h>

/* Looking at /proc may take this part of a core. */
#define LOOK_BUDGET_PARTS 200

typedef struct {
    Journal *journal;
    Listener *listener;
    Tree *tree;
    Relay relay;
    Resources resources;
    Schedule schedule;
    GSource *timer;
    int write_error;

    guint64 end_ns; /* 0 while the program runs */
    int wait_status;
    Assay__Usage usage, orphans;
} Collector;

static void flush(Collector *collector, guint64 now)
{
    tree_drain(collector->tree, now);
    journal_end_flush(collector->journal, now);
    collector->write_error = writer_flush(journal_writer(collector->journal));
    schedule_flushed(&collector->schedule, now);
}

static void look(Collector *collector)
{
    Budget budget;
    budget_begin(&budget);
    tree_look(collector->tree);
    budget_end(&budget, LOOK_BUDGET_PARTS);
    guint64 now = now_ns();
    schedule_looked(&collector->schedule, now, resources_memory(collector->tree), budget.next_ns);
    if (schedule_wants_reading(&collector->schedule, now)) {
        resources_store(&collector->resources, collector->tree, now);
        schedule_stored(&collector->schedule, now);
    }
}

static void do_what_is_due(gpointer data)
{
    Collector *collector = data;
    if (schedule_wants_look(&collector->schedule, now_ns()))
        look(collector);
    else
        tree_catch_up(collector->tree);
    guint64 now = now_ns();
    if (now >= collector->schedule.flush_ns)
        flush(collector, now);
    guint64 next =
        MIN(schedule_next_ns(&collector->schedule), tree_next_check_ns(collector->tree, now));
    g_source_set_ready_time(collector->timer, next / 1000 + 1);
}

static gboolean on_timer(GSource *source, GSourceFunc callback, gpointer data)
{
    (void)source, (void)callback;
    do_what_is_due(data);
    return G_SOURCE_CONTINUE;
}

static void on_registration(pid_t pid, SegmentView *segment, gpointer data)
{
    tree_agent_registered(((Collector *)data)->tree, pid, segment);
}

static void reap_children(Collector *collector)
{
    pid_t program = collector->relay.program;
    for (;;) {
        siginfo_t child = {0};
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || !child.si_pid)
            break;
        int status;
        struct rusage usage;
        guint64 now = now_ns();
        if (!tree_reap(collector->tree, child.si_pid, &status, &usage))
            continue;
        usage_add(child.si_pid == program ? &collector->usage : &collector->orphans, &usage);
        if (child.si_pid == program) {
            collector->end_ns = now;
            collector->wait_status = status;
        }
    }
    siginfo_t change = {0};
    if (waitid(P_PID, program, &change, WSTOPPED | WCONTINUED | WNOHANG) == 0 && change.si_pid) {
        /* A stopped job may well be killed next. */
        flush(collector, now_ns());
        relay_program_stopped(&collector->relay, change.si_code == CLD_STOPPED);
    }
}

static gboolean on_signals(int fd, GIOCondition condition, gpointer data)
{
    (void)fd, (void)condition;
    Collector *collector = data;
    if (relay_signals(&collector->relay))
        reap_children(collector);
    return G_SOURCE_CONTINUE;
}

static void watch_until_end(Collector *collector)
{
    static GSourceFuncs timer_functions = {.dispatch = on_timer};
    collector->timer = g_source_new(&timer_functions, sizeof(GSource));
    g_source_set_callback(collector->timer, G_SOURCE_FUNC(do_what_is_due), collector, NULL);
    g_source_set_ready_time(collector->timer, 0);
    g_source_attach(collector->timer, NULL);
    guint signal_watch = g_unix_fd_add(collector->relay.signals, G_IO_IN, on_signals, collector);
    listener_start(collector->listener,
                   (ListenerCallbacks){on_registration, do_what_is_due, collector});
    while (!collector->end_ns)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(signal_watch);
    g_source_destroy(collector->timer);
    g_source_unref(collector->timer);
}

static void note_unseen_ranks(const Collector *collector, const CollectorOptions *options,
                              const Folder *folder)
{
    guint seen = g_hash_table_size(collector->tree->ranks), count = collector->tree->rank_count;
    g_autofree char *program = g_path_get_basename(options->command[0]);
    if (g_str_equal(program, "srun"))
        journal_note(collector->journal, "launcher-inside",
                     "The ranks that srun starts are not its descendants, and were not measured: "
                     "use 'srun assay run -- PROGRAM'.");
    else if (!folder->rank.known && seen < count)
        journal_note(collector->journal, "launcher-inside",
                     "Only this node's ranks were measured, %u of %u: for all of them, use "
                     "'%s ... assay run -- PROGRAM'.",
                     seen, count, program);
}

static void finish(Collector *collector, const CollectorOptions *options, const Folder *folder)
{
    tree_look(collector->tree);
    resources_store(&collector->resources, collector->tree, collector->end_ns);
    tree_leave(collector->tree, collector->end_ns);
    tree_drain(collector->tree, collector->end_ns);
    journal_end_flush(collector->journal, collector->end_ns);
    note_unseen_ranks(collector, options, folder);
    run_record_end(collector->journal, collector->end_ns, collector->wait_status, &collector->usage,
                   &collector->orphans);
    collector->write_error = writer_flush(journal_writer(collector->journal));
}

static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

gboolean collect(const CollectorOptions *options, Folder *folder, Outcome *outcome, GError **error)
{
    Collector collector = {.usage = ASSAY__USAGE__INIT, .orphans = ASSAY__USAGE__INIT};
    g_autoptr(Listener) listener = collector.listener = listener_new(error);
    if (!listener)
        return FALSE;
    g_auto(Plan) plan = plan_measurement(options, listener_channel(listener));
    for (guint i = 0; i < G_N_ELEMENTS(plan.refusals); i++)
        if (plan.refusals[i].text && folder->rank.rank == 0)
            complain("%s", plan.refusals[i].text);
    g_auto(GStrv) environment = launch_environment(&plan.settings, error);
    /* A shell that execs us leaves us its children. */
    g_autoptr(GArray) strangers = proc_children(getpid());
    guint64 start_ns = now_ns(), start_unix_ns = clock_ns(CLOCK_REALTIME);
    Launch launch;
    if (!environment || !launch_fork(&launch, options->command, environment, error))
        return FALSE;
    relay_start(&collector.relay, launch.pid, launch.signals);
    *outcome = (Outcome){.exec_error = launch_await_exec(&launch)};
    if (outcome->exec_error) {
        relay_finish(&collector.relay);
        return TRUE;
    }
    launch_release_standard_descriptors();
    raise_descriptor_limit();
    folder_remove_other_run(folder);

    collector.journal = journal_new(folder->fd, start_ns);
    run_record_begin(collector.journal, options, &plan.settings, folder, start_unix_ns);
    for (guint i = 0; i < G_N_ELEMENTS(plan.refusals); i++)
        if (plan.refusals[i].text)
            journal_note(collector.journal, plan.refusals[i].code, "%s", plan.refusals[i].text);
    writer_flush(journal_writer(collector.journal));
    collector.schedule = schedule_start(start_ns, options->interval_ns);
    collector.tree = tree_new(collector.journal, &plan.settings, listener, launch.pid,
                              options->command, start_ns);
    g_array_append_val(strangers, collector.relay.witness);
    for (guint i = 0; i < strangers->len; i++)
        tree_ignore(collector.tree, g_array_index(strangers, pid_t, i));

    watch_until_end(&collector);
    finish(&collector, options, folder);
    *outcome = (Outcome){.wait_status = collector.wait_status,
                         .write_error = collector.write_error,
                         .binaries = journal_pinned(collector.journal)};
    relay_finish(&collector.relay);
    tree_free(collector.tree);
    journal_free(collector.journal);
    return TRUE;
}
