#include "base/containers.h"
#include "collect/outside/code_map.h"
#include "collect/outside/outside.h"
#include "collect/outside/pool.h"
#include "collect/outside/stopped.h"
#include "proc/clock.h"
#include "proc/proc.h"
#include "proc/task.h"
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/*
 * Blocked time that no look saw waits for one that does, but for no more than this many intervals:
 * what a hypervisor steals from a running thread looks the same.
 */
#define MOST_INTERVALS_OWED 4
/* Of the kernel's figures for a thread that runs. */
#define LAG (gint64)(10 * MILLISECOND)
#define LONGEST_WAIT_TO_BLOCK SECOND
#define LONGEST_STOPPING (2 * SECOND)
#define QUIET_RUN (10 * MILLISECOND)
/* In its status: how often a thread has given up its core to wait. */
#define BLOCK_COUNT "\nvoluntary_ctxt_switches:"
#define STOP_POLL_US 100
#define SHORTEST_WORKING_TURN (MILLISECOND / 5)
/* After this much CPU time a stack no longer says where a thread is. */
#define STALE_AFTER (200 * MILLISECOND)

typedef struct {
    guint32 id;
    guint64 looked_ns;
    TaskTimes times;
    gint64 settled_ns;     /* of its blocked time */
    guint32 blocked_stack; /* at the latest look; 0 if it ran */
    guint32 root;          /* of that stack */
    guint32 waking_place;  /* where it was last seen blocked */
    guint64 block_count;   /* as last read, plus 1 */

    guint32 last_stack;
    guint64 last_ns;     /* as in LastStack */
    guint64 last_run_ns; /* its CPU time when that stack was last known to be right */
    gboolean is_stored, was_stopped;
} ObservedThread;

struct ThreadStates {
    Journal *journal;
    guint32 image;
    pid_t pid;
    GHashTable *listed; /* tid -> ThreadRecord, if nobody samples the process */
    guint64 initial_sp, link_map;
    CodeMap *code;        /* made when it is first needed */
    GHashTable *threads;  /* id -> ObservedThread */
    GHashTable *times[2]; /* of WAITS and of OFF_CPU: (thread, stack) -> nanoseconds */
    ThreadLook look;
    gboolean is_stopped;
    guint32 place; /* the latest blocked stack, without its leaf marker */
};

ThreadStates *thread_states_new(Journal *journal, guint32 image, pid_t pid, guint64 initial_sp,
                                guint64 link_map)
{
    ThreadStates *states = g_new(ThreadStates, 1);
    *states = (ThreadStates){
        .journal = journal,
        .image = image,
        .pid = pid,
        .listed = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .initial_sp = initial_sp,
        .link_map = link_map,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .times = {g_hash_table_new(wide_hash, NULL), g_hash_table_new(wide_hash, NULL)}};
    return states;
}

static void add_time(ThreadStates *states, gboolean off_cpu, const ObservedThread *thread,
                     guint32 stack, guint64 ns)
{
    GHashTable *times = states->times[off_cpu];
    gpointer key = pair_key(thread->id, stack);
    if (ns)
        g_hash_table_insert(
            times, key, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(times, key)) + ns));
}

static void unwind(ThreadStates *states, pid_t tid, Registers *registers)
{
    if (!states->code)
        states->code =
            code_map_new(states->pid, states->journal, states->initial_sp, states->link_map);
    code_map_unwind_live(states->code, tid, registers);
}

/* The files of a thread that has let go of its memory belong to root, however long its exit takes.
 */
static gboolean is_exiting(pid_t pid, pid_t tid)
{
    ProcStat stat;
    return !proc_thread_stat(pid, tid, &stat) || !stat.start_code;
}

/* Returns 0 if it runs, or ran while we read its stack. Brings `times` up to date. */
static guint32 take_blocked_stack(ThreadStates *states, const LiveThread *live, TaskTimes *times)
{
    pid_t tid = live->record->tid;
    Registers registers;
    FrameMarker reason;
    TaskState state = task_state(states->pid, tid, &registers, &reason);
    if (state == TASK_DENIED && !is_exiting(states->pid, tid))
        states->look.refusal = EPERM;
    if (state != TASK_BLOCKED && state != TASK_HELD)
        return 0;
    states->is_stopped |= state == TASK_BLOCKED && reason == FRAME_STOPPED;

    if (reason == FRAME_IO && pool_member_is_idle(states->pid, tid))
        reason = FRAME_SLEEP;

    unwind(states, tid, &registers);
    guint64 turns = times->turns;
    if (turns && (!task_times(states->pid, tid, times) || times->turns != turns))
        return 0;
    states->place = code_map_store(states->code, live->root);
    return journal_stack(states->journal, states->place, 0,
                         states->is_stopped ? FRAME_STOPPED : reason);
}

/* Leaves its end, if that comes instead, for whoever waits for it. */
static gboolean await_stop(pid_t tid, int *signal)
{
    for (guint64 deadline = now_ns() + LONGEST_STOPPING; now_ns() < deadline;
         g_usleep(STOP_POLL_US)) {
        siginfo_t change = {0};
        if (waitid(P_PID, tid, &change, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
            return FALSE;
        if (!change.si_pid)
            continue;
        *signal = change.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : change.si_status;
        errno = ESRCH;
        return change.si_code == CLD_TRAPPED;
    }
    errno = ETIMEDOUT;
    return FALSE;
}

/* Stops it with ptrace for a moment. One that does not stop in time stays traced until we exit. */
static guint32 take_running_stack(ThreadStates *states, const LiveThread *live)
{
    pid_t tid = live->record->tid;
    int signal = 0; /* that it was about to take */
    Stopped stopped;
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0 ||
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0 || !await_stop(tid, &signal) ||
        !stopped_read(tid, &stopped)) {
        states->look.refusal = errno == ESRCH ? states->look.refusal : errno;
        return 0;
    }
    stopped_spare_interruption(tid);
    unwind(states, tid, &stopped.registers);
    ptrace(PTRACE_DETACH, tid, NULL, (void *)(intptr_t)signal);
    return code_map_store(states->code, live->root);
}

/* What has come since the last look goes in halves to where it was blocked then and is now. */
static void settle_blocked(ThreadStates *states, ObservedThread *thread, guint32 stack,
                           gint64 blocked_ns, gint64 interval, gboolean off_cpu)
{
    thread->settled_ns = MAX(thread->settled_ns, blocked_ns - MOST_INTERVALS_OWED * interval);
    guint32 before = thread->blocked_stack;
    if ((!stack && !before) || blocked_ns <= thread->settled_ns)
        return;
    guint64 owed = blocked_ns - thread->settled_ns;
    add_time(states, off_cpu, thread, before ? before : stack, owed / 2);
    add_time(states, off_cpu, thread, stack ? stack : before, owed - owed / 2);
    thread->settled_ns = blocked_ns;
}

/* Its times lag too much to say so: what it has waited for a core is added only as it gets one. */
static gboolean has_blocked(ObservedThread *thread, const LiveThread *live)
{
    guint64 before = thread->block_count;
    thread->block_count = proc_status_number(live->record->tid, BLOCK_COUNT) + 1;
    return thread->block_count != before;
}

/*
 * A thread whose turns are short meets no tick, so its last sample may be from elsewhere. If it
 * blocks, it waits for a core where it wakes; else it yields, and we cannot tell where.
 */
static guint32 place_queued(ThreadStates *states, ObservedThread *thread, const LiveThread *live,
                            guint64 turn_ns, gboolean may_block)
{
    guint32 place = turn_ns > SHORTEST_WORKING_TURN          ? live->sampled_stack
                    : may_block && has_blocked(thread, live) ? thread->waking_place
                    : live->sampled_ns > thread->looked_ns   ? live->sampled_stack
                                                             : 0;
    return journal_stack(states->journal,
                         place ? place : journal_stack(states->journal, 0, 0, FRAME_UNKNOWN), 0,
                         FRAME_NO_CORE);
}

static void settle(ThreadStates *states, ObservedThread *thread, const LiveThread *live,
                   guint32 stack, TaskTimes times, ThreadLookMode mode)
{
    guint64 now = now_ns(), start_ns = live->record->start_ns;
    gint64 blocked_ns = (gint64)(now - start_ns - times.run_ns - times.queued_ns);
    /* The kernel's figures go back to the fork, and ours only to the exec. */
    if (!thread->looked_ns)
        thread->settled_ns = MIN(blocked_ns, 0);
    gint64 interval = (gint64)(now - MAX(thread->looked_ns, start_ns));
    if (mode.is_stopped || mode.was_stopped || thread->was_stopped) {
        thread->settled_ns = blocked_ns;
        thread->looked_ns = now;
        return;
    }
    settle_blocked(states, thread, stack, blocked_ns, interval, mode.off_cpu);
    gint64 ran_ns = (gint64)(times.run_ns - thread->times.run_ns),
           queued_ns = (gint64)(times.queued_ns - thread->times.queued_ns);
    guint64 turns = times.turns - thread->times.turns;
    /* One that only yields hardly runs, but a rare look would mix that up with its work. */
    gboolean is_awake = ran_ns > interval / 100 || queued_ns > interval / 2;
    states->look.is_restless |= turns && is_awake && interval - ran_ns > MAX(interval / 10, LAG);
    gboolean may_block =
        stack || thread->blocked_stack || interval - ran_ns - queued_ns > interval / 5;
    if (thread->looked_ns && queued_ns > 0 && (live->sampled_stack || thread->waking_place))
        add_time(states, FALSE, thread,
                 place_queued(states, thread, live, (guint64)ran_ns / MAX(turns, 1), may_block),
                 queued_ns);
    thread->looked_ns = now;
}

static void set_last(ObservedThread *thread, guint32 stack, guint64 time_ns)
{
    thread->is_stored &= !stack && !thread->last_stack;
    thread->last_stack = stack;
    thread->last_ns = time_ns;
    thread->last_run_ns = thread->times.run_ns;
}

static void store_last(ThreadStates *states, ObservedThread *thread)
{
    if (!thread->is_stored)
        thread->is_stored = journal_set_last_stack(states->journal, thread->id, thread->last_stack,
                                                   thread->last_ns);
}

static gboolean needs_stop(const LiveThread *live, ThreadLookMode mode)
{
    return mode.may_stop && now_ns() - live->sampled_ns > STALE_AFTER;
}

/*
 * A stop cuts short a large write to a pipe or socket. So we stop only a thread that has run for a
 * while without blocking, and wait for any other to be read as it blocks.
 */
static guint32 await_blocked_stack(ThreadStates *states, const LiveThread *live, TaskTimes *times,
                                   gboolean *may_stop)
{
    pid_t tid = live->record->tid;
    guint64 deadline = now_ns() + LONGEST_WAIT_TO_BLOCK,
            blocks = proc_status_number(tid, BLOCK_COUNT), run_ns = times->run_ns;
    guint32 stack = 0;
    *may_stop = FALSE;
    while (!stack && !*may_stop && !states->look.refusal && now_ns() < deadline) {
        g_usleep(STOP_POLL_US);
        gboolean has_times = task_times(states->pid, tid, times);
        stack = take_blocked_stack(states, live, times);
        guint64 blocks_now = proc_status_number(tid, BLOCK_COUNT);
        run_ns = blocks_now == blocks ? run_ns : times->run_ns;
        *may_stop = !has_times || times->run_ns > run_ns + QUIET_RUN;
        blocks = blocks_now;
    }
    return stack;
}

static void place_running(ThreadStates *states, ObservedThread *thread, const LiveThread *live,
                          ThreadLookMode mode)
{
    if (live->sampled_ns > thread->last_ns)
        set_last(thread, live->sampled_stack, live->sampled_ns);
    else if (!thread->last_ns || thread->times.run_ns > thread->last_run_ns + STALE_AFTER)
        set_last(thread, 0, now_ns());
    if (needs_stop(live, mode)) {
        guint32 stack = take_running_stack(states, live);
        if (stack)
            set_last(thread, stack, now_ns());
    }
}

static void look_at(ThreadStates *states, ObservedThread *thread, const LiveThread *live,
                    ThreadLookMode mode)
{
    TaskTimes times = {0};
    gboolean has_times = task_times(states->pid, live->record->tid, &times);
    if (!has_times && thread->times.turns)
        return;
    gboolean stood_still = has_times && thread->blocked_stack &&
                           thread->was_stopped == mode.is_stopped &&
                           times.turns == thread->times.turns;
    guint32 stack = thread->blocked_stack;
    guint64 began_ns = now_ns();
    if (!stood_still || live->root != thread->root) {
        stack = take_blocked_stack(states, live, &times);
        if (!stack && needs_stop(live, mode))
            stack = await_blocked_stack(states, live, &times, &mode.may_stop);
        thread->waking_place = stack ? states->place : thread->waking_place;
    }
    mode.is_stopped = states->is_stopped;
    if (has_times)
        settle(states, thread, live, stack, times, mode);
    thread->was_stopped = mode.is_stopped;
    thread->times = times;
    if (!stack)
        place_running(states, thread, live, mode);
    else if (!stood_still || stack != thread->blocked_stack)
        set_last(thread, stack, now_ns());
    if (stack && live->blocked)
        blocked_log_add(live->blocked, stack, began_ns, stood_still);
    thread->blocked_stack = stack;
    thread->root = live->root;
    store_last(states, thread);
}

static ObservedThread *take_thread(ThreadStates *states, const LiveThread *live)
{
    gpointer known;
    if (g_hash_table_steal_extended(states->threads, GUINT_TO_POINTER(live->record->id), NULL,
                                    &known))
        return known;
    ObservedThread *thread = g_new0(ObservedThread, 1);
    thread->id = live->record->id;
    return thread;
}

static void end_listed(ThreadStates *states, guint64 end_ns)
{
    g_autoptr(GList) threads = g_hash_table_get_values(states->listed);
    for (GList *link = threads; link && end_ns; link = link->next)
        thread_record_write(link->data, states->journal, end_ns, 0);
    g_hash_table_unref(states->listed);
}

void thread_states_list(ThreadStates *states, GArray *live_threads)
{
    g_autoptr(GArray) tids = proc_threads(states->pid);
    if (!tids->len)
        return;
    GHashTable *alive = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        gpointer thread;
        if (!g_hash_table_steal_extended(states->listed, GINT_TO_POINTER(tid), NULL, &thread)) {
            thread = g_new(ThreadRecord, 1);
            *(ThreadRecord *)thread =
                (ThreadRecord){.image = states->image, .tid = tid, .start_ns = now_ns()};
            thread_record_begin(thread, states->journal);
            thread_record_check_name(thread, states->journal, states->pid);
        }
        g_hash_table_insert(alive, GINT_TO_POINTER(tid), thread);
        g_array_append_vals(live_threads, &(LiveThread){.record = thread}, 1);
    }
    end_listed(states, now_ns());
    states->listed = alive;
}

ThreadLook thread_states_look(ThreadStates *states, const GArray *live_threads, ThreadLookMode mode)
{
    GHashTable *alive = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    states->look = (ThreadLook){0};
    states->is_stopped = mode.is_stopped;
    for (guint i = 0; i < live_threads->len; i++) {
        const LiveThread *live = &g_array_index(live_threads, LiveThread, i);
        ObservedThread *thread = take_thread(states, live);
        look_at(states, thread, live, mode);
        g_hash_table_insert(alive, GUINT_TO_POINTER(thread->id), thread);
    }
    g_hash_table_unref(states->threads);
    states->threads = alive;
    return states->look;
}

void thread_states_drain(ThreadStates *states)
{
    static const guint32 metrics[] = {METRIC_WAITS, METRIC_OFF_CPU};
    for (gsize i = 0; i < G_N_ELEMENTS(metrics); i++) {
        GHashTableIter times;
        gpointer key, ns;
        for (g_hash_table_iter_init(&times, states->times[i]);
             g_hash_table_iter_next(&times, &key, &ns);)
            journal_add(states->journal, (JournalValue){.metric = metrics[i],
                                                        .thread = GPOINTER_TO_SIZE(key) >> 32,
                                                        .stack = (guint32)GPOINTER_TO_SIZE(key),
                                                        .value = GPOINTER_TO_SIZE(ns)});
        g_hash_table_remove_all(states->times[i]);
    }
}

void thread_states_finish(ThreadStates *states, const GArray *live_threads, guint64 end_ns)
{
    for (guint i = 0; i < live_threads->len; i++) {
        const LiveThread *live = &g_array_index(live_threads, LiveThread, i);
        g_autofree ObservedThread *thread = take_thread(states, live);
        if (live->sampled_ns > thread->last_ns) {
            set_last(thread, live->sampled_stack, live->sampled_ns);
            store_last(states, thread);
        }
    }
    thread_states_drain(states);
    end_listed(states, end_ns);
    g_clear_pointer(&states->code, code_map_free);
    g_hash_table_unref(states->threads);
    for (gsize i = 0; i < G_N_ELEMENTS(states->times); i++)
        g_hash_table_unref(states->times[i]);
    g_free(states);
}
