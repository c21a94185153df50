/* How processes end: this one by the exit hooks, its children by the wait hooks. */
#include "agent/core/arena.h"
#include "agent/core/musl.h"
#include "agent/crash/crashes.h"
#include "agent/image.h"
#include "agent/linking/next.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

/* Not ru_maxrss, which a child inherits from its parent. */
static void read_memory(SharedExit *ending)
{
    static char status[4096];
    system_read_text("/proc/self/status", status, sizeof status);
    ending->peak_rss = strtoull(text_field(status, "\nVmHWM:"), NULL, 10) << 10;
    ending->file_rss = strtoull(text_field(status, "\nRssFile:"), NULL, 10) << 10;
}

static uint64_t to_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static void record_exit(int status, void *unused)
{
    (void)unused;
    if (!agent_in_own_process())
        return;
    crashes_check_exit();
    if (extension.exit)
        extension.exit();
    threads_read_clocks();
    struct rusage usage = {0};
    system_call(SYS_getrusage, RUSAGE_SELF, &usage);
    SharedExit *ending = &segment()->exit;
    ending->status = status & 0xff;
    ending->user_ns = to_ns(usage.ru_utime);
    ending->system_ns = to_ns(usage.ru_stime);
    ending->faults = usage.ru_minflt + usage.ru_majflt;
    read_memory(ending);
    ending->time_ns = system_clock_ns(CLOCK_MONOTONIC);
}

void exit_watch(void)
{
    on_exit(record_exit, NULL);
}

EXPORTED void _exit(int status)
{
    agent_start();
    record_exit(status, NULL);
    next._exit(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

/* `usage` may be NULL. */
static void record_reaped(pid_t pid, int status, int options, const struct rusage *usage)
{
    if (!WIFEXITED(status) && !WIFSIGNALED(status))
        return;
    SharedEvent event = {.kind = EVENT_REAPED,
                         .pid = pid,
                         .status = status,
                         .may_be_tracee = (options & (__WALL | __WCLONE)) != 0};
    struct rusage own = {0};
    if (usage && agent_is_active() && system_call(SYS_getrusage, RUSAGE_SELF, &own) == 0)
        event.usage =
            (SharedUsage){to_ns(usage->ru_utime), to_ns(usage->ru_stime),
                          (uint64_t)usage->ru_maxrss << 10, (uint64_t)own.ru_maxrss << 10};
    events_add(event, NULL);
}

/* wait and waitpid are cancellation points, but before glibc 2.31 wait4 is none. */
static pid_t cancellable_wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    if (!libc_is_glibc() || strverscmp(gnu_get_libc_version(), "2.31") >= 0)
        return next.wait4(pid, status, options, usage);
    int type;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type); /* as that libc does in waitpid */
    pid_t child = next.wait4(pid, status, options, usage);
    pthread_setcanceltype(type, NULL);
    return child;
}

static pid_t wait_for(pid_t pid, int *status, int options, struct rusage *usage,
                      __typeof__(wait4) *waiter)
{
    int own_status;
    if (!status)
        status = &own_status;
    struct rusage own_usage;
    if (!usage)
        usage = &own_usage;
    pid_t child = waiter(pid, status, options, usage);
    if (child > 0)
        record_reaped(child, *status, options, usage);
    return child;
}

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    agent_start();
    return wait_for(pid, status, options, usage, next.wait4);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    agent_start();
    return wait_for(-1, status, options, usage, next.wait4);
}

EXPORTED pid_t waitpid(pid_t pid, int *status, int options)
{
    agent_start();
    return wait_for(pid, status, options, NULL, cancellable_wait4);
}

EXPORTED pid_t wait(int *status)
{
    agent_start();
    return wait_for(-1, status, 0, NULL, cancellable_wait4);
}

EXPORTED int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    agent_start();
    int result = next.waitid(type, id, info, options);
    if (result != 0 || !info || !info->si_pid || options & WNOWAIT)
        return result;
    if (info->si_code == CLD_EXITED)
        record_reaped(info->si_pid, W_EXITCODE(info->si_status, 0), options, NULL);
    else if (info->si_code == CLD_KILLED)
        record_reaped(info->si_pid, info->si_status, options, NULL);
    else if (info->si_code == CLD_DUMPED)
        record_reaped(info->si_pid, info->si_status | WCOREFLAG, options, NULL);
    return result;
}
