#include "collect/syscalls/tracer.h"

#include "base/containers.h"
#include "proc/child.h"
#include "proc/clock.h"
#include "proc/proc.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPTIONS                                                                               \
    (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | \
     PTRACE_O_TRACEEXEC)
#define CALL_STOP (SIGTRAP | 0x80)
/* At risk in a kill is a second, or this part of the run. */
#define FLUSH_PARTS 1000
#define BURST_GAP_NS 30000
/* An end waits for at most so many stops of a burst. */
#define MOST_BARE_STOPS 64
/* For a folder that does not answer, when the collector no longer waits. */
#define LAST_WAIT (10 * SECOND)

typedef struct {
    Signature signature;
    gboolean is_wanted, is_exec;
} CallKind;

typedef struct {
    const TracerSettings *settings;
    Tracees tracees;
    CallStore *store;
    FileQueue *queue;
    GHashTable *kinds;    /* by architecture and number */
    gboolean has_started; /* until its exec, the program is still Assay */
    gboolean has_filter, is_in_burst;
    GHashTable *in_exec; /* the set of the tids whose next stop may be that of an exec */
    guint bare_stops;
    guint64 flushed_ns;
} Tracer;

static volatile sig_atomic_t is_alarmed;

static const CallKind *kind_of(Tracer *tracer, const Stopped *entry)
{
    gpointer key = pair_key(entry->architecture, entry->number);
    CallKind *kind = g_hash_table_lookup(tracer->kinds, key);
    if (!kind) {
        GHashTable *names = tracer->settings->names;
        const char *name = selection_call_name(entry->architecture, entry->number);
        kind = g_new(CallKind, 1);
        *kind = (CallKind){signature_of(name), !names || g_hash_table_contains(names, name),
                           g_str_has_prefix(name, "execve")};
        g_hash_table_insert(tracer->kinds, key, kind);
    }
    return kind;
}

static TracedCall *begin_call(Tracer *tracer, Tracee *tracee, Stopped *entry)
{
    const TracerSettings *settings = tracer->settings;
    const Tracees *tracees = &tracer->tracees;
    const CallKind *kind = kind_of(tracer, entry);
    if (kind->is_exec)
        g_hash_table_add(tracer->in_exec, GINT_TO_POINTER(tracee->tid));
    gboolean has_agent = settings->has_agent && tracer->has_started;
    if (has_agent && own_call(tracees, tracee, entry, tracer->has_filter))
        return NULL;
    /* The kernel runs CPU timers at a stop, and so the signal would break into the call. */
    if (has_agent && settings->has_samples && own_signal_is_due(tracee)) {
        stopped_postpone_call(tracee->tid);
        return NULL;
    }
    if (!kind->is_wanted)
        return NULL;
    g_autoptr(TracedCall) call =
        call_begin(&kind->signature, tracee->tid, entry, settings->string_limit);
    if (tracer->has_started ? has_agent && own_loading(tracees, tracee, call) : !call->argv)
        return NULL;
    /* glibc's unwind data for these ends just before the instruction. */
    entry->registers.value[ARCH_PC] =
        entry->instruction - g_str_has_prefix(kind->signature.name, "clone");
    gboolean has_stack = tracer->has_started && entry->word_size == sizeof(long);
    guint32 stack = has_stack ? tracee_stack(tracees, tracee, entry->registers)
                              : journal_stack(tracees->journal, 0, 0,
                                              tracer->has_started ? FRAME_CUT : FRAME_ASSAY);
    call->stack = call_store_stack(tracer->store, stack, kind->signature.name);
    call->thread = tracee->record.id;
    call->start_ns = now_ns();
    return g_steal_pointer(&call);
}

static void enter_call(Tracer *tracer, Tracee *tracee)
{
    Stopped entry;
    tracee->call = stopped_read(tracee->tid, &entry) ? begin_call(tracer, tracee, &entry) : NULL;
    tracee->is_in_call = tracee->call || !tracer->has_filter;
    tracee->was_stopped = FALSE;
}

static void leave_call(Tracer *tracer, Tracee *tracee, gboolean has_returned)
{
    TracedCall *call = g_steal_pointer(&tracee->call);
    tracee->is_in_call = FALSE;
    if (!call)
        return;
    guint64 now = now_ns();
    Stopped stopped;
    if (has_returned && stopped_read(tracee->tid, &stopped))
        call_return(call, stopped.result, tracer->settings->string_limit);
    /* The search along PATH for the program. */
    if (!tracer->has_started)
        call_free(call);
    else
        call_store_add_call(tracer->store, call, now);
}

static pid_t event_message(const Tracee *tracee)
{
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tracee->tid, NULL, &message);
    return (pid_t)message;
}

/* Returns the thread that made the call, which has taken the leader's place. */
static Tracee *follow_exec(Tracer *tracer, Tracee *leader)
{
    Tracee *tracee = tracees_find(&tracer->tracees, event_message(leader));
    if (!tracee)
        tracee = leader;
    g_hash_table_remove(tracer->in_exec, GINT_TO_POINTER(tracee->tid));
    if (tracee != leader)
        leave_call(tracer, leader, FALSE);
    tracees_exec(&tracer->tracees, tracee);
    if (!tracer->has_started) {
        recv(tracer->settings->program, &tracer->has_filter, sizeof tracer->has_filter,
             MSG_DONTWAIT);
        tracer->has_started = TRUE;
        if (tracee->call)
            tracee->call->thread = tracee->record.id;
    }
    /* The result is known, which saves a stop. */
    if (tracer->has_filter && tracee->call) {
        tracee->call->has_returned = TRUE;
        leave_call(tracer, tracee, FALSE);
    }
    tracee->is_in_call = !tracer->has_filter;
    return tracee;
}

static gboolean is_stop_signal(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static gboolean is_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static void take_signal(Tracer *tracer, Tracee *tracee, int signal)
{
    const TracerSettings *settings = tracer->settings;
    /* Even a signal that it ignores wakes a traced thread. */
    if (!is_stop_signal(signal) && !tracee->was_stopped)
        stopped_spare_interruption(tracee->tid);
    siginfo_t info;
    if ((signal == SIGCHLD && settings->names) ||
        ptrace(PTRACE_GETSIGINFO, tracee->tid, NULL, &info) != 0 ||
        (settings->has_agent && own_signal(tracee, &info)))
        return;
    if (is_fault(signal))
        tracee_note_fault(&tracer->tracees, tracee, &info);
    g_autofree char *name = decode_signal(signal);
    gboolean has_sender = signal == SIGCHLD || info.si_code == SI_USER ||
                          info.si_code == SI_TKILL || info.si_code == SI_QUEUE;
    call_store_add_event(
        tracer->store, ASSAY__SYSCALL__KIND__SIGNAL, tracee->record.id,
        has_sender ? g_strdup_printf("%s from %d", name, info.si_pid) : g_strdup(name), now_ns());
}

static void follow_end(Tracer *tracer, Tracee *tracee, int status)
{
    leave_call(tracer, tracee, FALSE);
    if (tracee_leads(tracee) && tracer->has_started)
        call_store_add_event(tracer->store, ASSAY__SYSCALL__KIND__END, tracee->record.id,
                             decode_wait_status(status), now_ns());
    tracees_end(&tracer->tracees, tracee, status);
}

static int event_of(int status)
{
    return status >> 16;
}

static gboolean is_group_stop(int status)
{
    return event_of(status) == PTRACE_EVENT_STOP && is_stop_signal(WSTOPSIG(status));
}

static void resume(pid_t tid, int status, gboolean stops_at_calls)
{
    long signal = event_of(status) || WSTOPSIG(status) == CALL_STOP ? 0 : WSTOPSIG(status);
    if (is_group_stop(status))
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
    else
        ptrace(stops_at_calls ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL, (void *)signal);
}

static void follow(Tracer *tracer, pid_t tid, int status)
{
    Tracee *tracee = tracees_find(&tracer->tracees, tid);
    if (!tracee)
        tracee = tracees_meet(&tracer->tracees, tid);
    if (g_hash_table_size(tracer->in_exec))
        g_hash_table_remove(tracer->in_exec, GINT_TO_POINTER(tid));
    if (!WIFSTOPPED(status)) {
        follow_end(tracer, tracee, status);
        return;
    }
    int event = event_of(status);
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE)
        tracees_announce(&tracer->tracees, tracee, event_message(tracee),
                         event != PTRACE_EVENT_CLONE);
    else if (event == PTRACE_EVENT_EXEC)
        tracee = follow_exec(tracer, tracee);
    else if (is_group_stop(status))
        tracee->was_stopped = TRUE;
    else if (event == PTRACE_EVENT_STOP && tracer->settings->joined && !tracee->was_stopped)
        stopped_spare_interruption(tid);
    else if (event == PTRACE_EVENT_SECCOMP ? tracer->has_filter
                                           : WSTOPSIG(status) == CALL_STOP && !tracee->is_in_call)
        enter_call(tracer, tracee);
    else if (!event && WSTOPSIG(status) == CALL_STOP)
        leave_call(tracer, tracee, TRUE);
    else if (!event)
        take_signal(tracer, tracee, WSTOPSIG(status));
    resume(tid, status, !tracer->has_filter || tracee->is_in_call);
}

static pid_t wait_for_tracee(Tracer *tracer, int *status, int flags)
{
    return wait4(-1, status, __WALL | flags, &tracer->tracees.usage);
}

/* The kernel reports a new child before its parent, whose stop saves us a look at /proc. */
static void follow_parent_first(Tracer *tracer, pid_t tid, int status)
{
    gboolean is_new = WIFSTOPPED(status) && !tracees_find(&tracer->tracees, tid);
    int next_status;
    pid_t next = is_new ? wait_for_tracee(tracer, &next_status, WNOHANG) : 0;
    if (next > 0 && next != tid)
        follow(tracer, next, next_status);
    follow(tracer, tid, status);
    if (next == tid)
        follow(tracer, tid, next_status);
}

static void flush(Tracer *tracer, gboolean is_last)
{
    GHashTableIter next;
    g_hash_table_iter_init(&next, tracer->tracees.by_tid);
    for (gpointer found; tracer->has_started && g_hash_table_iter_next(&next, NULL, &found);) {
        Tracee *tracee = found;
        if (is_last)
            leave_call(tracer, tracee, FALSE);
        else if (tracee->call)
            call_store_add_wait(tracer->store, tracee->call, now_ns());
    }
    tracer->flushed_ns = now_ns();
    call_store_flush(tracer->store, tracer->flushed_ns, is_last);
}

/* While the folder takes nothing, the totals add up in the store and not in a queue. */
static void flush_unless_behind(Tracer *tracer)
{
    if (file_queue_is_behind(tracer->queue))
        writer_flush(journal_writer(tracer->tracees.journal));
    else
        flush(tracer, FALSE);
}

static void on_alarm(G_GNUC_UNUSED int signal)
{
    is_alarmed = TRUE;
}

static void set_alarm(time_t seconds)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{seconds, 0}, {seconds, 0}}, NULL);
    signal_set_blocked(SIGALRM, !seconds);
}

/* Only an exec and an end need the usage, which the kernel sums over all threads at each wait. */
static pid_t poll_for_stop(Tracer *tracer, int *status)
{
    siginfo_t info = {0};
    if (g_hash_table_size(tracer->in_exec) || tracer->bare_stops == MOST_BARE_STOPS ||
        waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG | __WALL) != 0) {
        tracer->bare_stops = 0;
        return wait_for_tracee(tracer, status, WNOHANG);
    }
    tracer->bare_stops += info.si_pid != 0;
    *status = W_STOPCODE(info.si_status);
    return info.si_pid;
}

/* In a burst of calls the next stop comes sooner than an idle core wakes. */
static pid_t await_stop(Tracer *tracer, int *status)
{
    guint64 start = now_ns();
    pid_t tid = 0;
    for (; tracer->is_in_burst && !tid && now_ns() - start < BURST_GAP_NS; sched_yield())
        tid = poll_for_stop(tracer, status);
    if (!tid)
        tid = wait_for_tracee(tracer, status, 0);
    tracer->is_in_burst = !tracer->has_filter && now_ns() - start < BURST_GAP_NS;
    return tid;
}

static void record(Tracer *tracer)
{
    set_alarm(1);
    for (;;) {
        int status;
        pid_t tid = await_stop(tracer, &status);
        if (tid > 0)
            follow_parent_first(tracer, tid, status);
        else if (errno != EINTR)
            break;
        if (!is_alarmed)
            continue;
        is_alarmed = FALSE;
        if (recv(tracer->settings->collector, &status, sizeof status, MSG_DONTWAIT) == 0)
            break;
        guint64 now = now_ns();
        if (now - tracer->flushed_ns > (now - tracer->settings->start_ns) / FLUSH_PARTS)
            flush_unless_behind(tracer);
    }
    set_alarm(0);
}

/* Returns 0 or an errno. */
static int seize(Tracer *tracer, pid_t tid)
{
    long options = OPTIONS | (tracer->settings->joined ? 0 : PTRACE_O_TRACESECCOMP);
    if (ptrace(PTRACE_SEIZE, tid, NULL, (void *)options) != 0)
        return errno;
    tracees_add(&tracer->tracees, tid);
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return 0;
}

static int seize_tree(Tracer *tracer, pid_t pid)
{
    int error = seize(tracer, pid);
    /* A thread that is not yet ours may start another. */
    for (gboolean found = !error; found;) {
        g_autoptr(GArray) threads = proc_threads(pid);
        found = FALSE;
        for (guint i = 0; i < threads->len; i++)
            found |= seize(tracer, g_array_index(threads, pid_t, i)) == 0;
    }
    g_autoptr(GArray) children = proc_children(pid);
    for (guint i = 0; !error && i < children->len; i++)
        /* The tree may hold Assay itself. */
        if (g_array_index(children, pid_t, i) != getppid())
            seize_tree(tracer, g_array_index(children, pid_t, i));
    return error;
}

static void tell(int socket, int error)
{
    send(socket, &error, sizeof error, MSG_NOSIGNAL);
}

static int start(Tracer *tracer)
{
    const TracerSettings *settings = tracer->settings;
    if (settings->joined)
        return seize_tree(tracer, settings->joined);
    pid_t pid;
    int error =
        read(settings->program, &pid, sizeof pid) == sizeof pid ? seize(tracer, pid) : ESRCH;
    tell(settings->program, error);
    return error;
}

/* Those that we still trace run on meanwhile. Returns 0 or an errno. */
static int close_file(Tracer *tracer)
{
    file_queue_close(tracer->queue);
    for (guint64 awaited_ns = now_ns(); !file_queue_has_closed(tracer->queue);) {
        int status;
        guint64 now = now_ns();
        for (pid_t tid;
             now_ns() < now + SECOND && (tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;)
            resume(tid, status, FALSE);
        if (poll(&(struct pollfd){.fd = tracer->settings->collector}, 1, 0) == 0)
            awaited_ns = now;
        else if (now > awaited_ns + LAST_WAIT)
            return ETIMEDOUT;
    }
    return file_queue_free(tracer->queue);
}

void tracer_run(const TracerSettings *settings)
{
    FileQueue *queue = file_queue_new(settings->file);
    Journal *journal = journal_new_for_queue(queue, settings->start_ns);
    Tracer tracer = {.settings = settings,
                     .tracees = tracees_new(journal),
                     .store = call_store_new(journal),
                     .queue = queue,
                     .kinds = g_hash_table_new(wide_hash, NULL),
                     .in_exec = g_hash_table_new(NULL, NULL),
                     .has_started = settings->joined != 0};
    int error = start(&tracer);
    tell(settings->collector, error);
    if (error)
        _exit(0);
    record(&tracer);
    flush(&tracer, TRUE);
    journal_free(journal);
    tell(settings->collector, close_file(&tracer));
    /* Our exit lets all tracees go, as they are. Those with a filter need us to their end. */
    int status;
    for (pid_t tid; tracer.has_filter && (tid = waitpid(-1, &status, __WALL)) > 0;)
        resume(tid, status, FALSE);
    _exit(0);
}
