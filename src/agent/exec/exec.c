/*
 * Announces each new image, so that the collector can name one that never registers, and hands it
 * no signal of ours. Arguments pass untouched, and so does the environment, unless the image cannot
 * take the agent. All of this may run in a child of vfork.
 */
#include "agent/exec/exec.h"

#include "agent/core/arena.h"
#include "agent/core/filters.h"
#include "agent/exec/admission.h"
#include "agent/exec/executable.h"
#include "agent/linking/next.h"
#include "agent/signals/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdarg.h>

/* Of the name of a program that is started by its descriptor. The stack may be small. */
#define LONGEST_TARGET 512

/* On the caller's stack, since a child of vfork has no way to give other memory back. */
#define ENVIRONMENT_FOR(fate, environment)                                             \
    (agent_is_withheld(fate)                                                           \
         ? admission_strip(environment, __builtin_alloca(admission_room(environment))) \
         : (environment))

/* Why we took the agent out of our own environment, if we did. */
static _Atomic AgentFate withdrawal;

static void publish_children_fate(AgentFate fate)
{
    if (agent_is_active())
        segment()->children_fate = fate;
}

/* A child of a raw clone has no agent of its own, but can still reach its parent's segment. */
static void publish_unseen_fate(AgentFate fate)
{
    if (arena.views[0] && agent_is_withheld(fate))
        segment()->unseen_fate = fate;
}

static void withdraw(AgentFate reason)
{
    admission_withdraw();
    withdrawal = reason;
    publish_children_fate(reason);
}

void exec_start(void)
{
    static _Atomic bool started;
    agent_start();
    if (atomic_exchange(&started, true))
        return;
    int saved_errno = errno;
    executable_note_own_loader();
    /* Go starts programs without libc, and container runtimes are written in it. */
    if (executable_own_is_go())
        withdraw(AGENT_NOT_HANDED_ON);
    errno = saved_errno;
}

void exec_before_fork(void)
{
    if (!agent_is_active() && arena.views[0] && !admission_sees_agent(environ))
        publish_unseen_fate(AGENT_HIDDEN);
}

static AgentFate decide(ExecTarget program, char *const environment[])
{
    exec_start();
    int saved_errno = errno;
    AgentFate fate = admission_decide(program, environment, settings.channel);
    errno = saved_errno;
    if (fate == AGENT_KEPT && filters_forbid_new_agent())
        return AGENT_HIDDEN;
    return fate == AGENT_DROPPED && withdrawal && environment ? withdrawal : fate;
}

/* Shells try every folder of PATH, which is no news. */
static bool is_plausible(ExecTarget program)
{
    if (system_call(SYS_faccessat, program.folder, program.path, X_OK) == 0)
        return true;
    /* The first is the answer of a seccomp filter. */
    return errno == EPERM || (errno != EFAULT && !strchr(program.path, '/'));
}

__attribute__((noinline)) static void announce(ExecTarget program, AgentFate fate,
                                               char *const arguments[], char *const environment[])
{
    char link[PROC_PATH_SIZE], target[LONGEST_TARGET] = "";
    if (!*program.path)
        system_call(SYS_readlinkat, AT_FDCWD, proc_path(link, "/proc/self/fd/", program.folder, ""),
                    target, sizeof target - 1);
    const char *path = *program.path ? program.path : target;
    credentials_announce(environment, arguments);
    events_add_exec((SharedEvent){.kind = EVENT_EXEC, .pid = system_pid(), .agent_fate = fate},
                    *path ? path : NULL, arguments);
    channel_ring();
}

typedef enum {
    BY_PATH,
    BY_SEARCH,
    BY_DESCRIPTOR,
    BY_FOLDER,
    BY_RAW_PATH, /* these two through libc's syscall */
    BY_RAW_FOLDER
} ExecForm;

static int exec(ExecForm form, int fd, const char *path, char *const arguments[],
                char *const environment[], int flags)
{
    exec_start();
    ExecTarget program = {fd, path, form == BY_SEARCH};
    bool plausible = is_plausible(program) && system_can_read_command(path, arguments, environment);
    bool announced = plausible && agent_is_active();
    AgentFate fate = plausible ? decide(program, environment) : AGENT_KEPT;
    environment = ENVIRONMENT_FOR(fate, environment);
    if (announced)
        announce(program, fate, arguments, environment);
    else
        publish_unseen_fate(fate);
    sample_signal_before_exec();
    if (form == BY_PATH)
        next.execve(path, arguments, environment);
    else if (form == BY_SEARCH)
        next.execvpe(path, arguments, environment);
    else if (form == BY_DESCRIPTOR)
        next.fexecve(fd, arguments, environment);
    else if (form == BY_RAW_PATH)
        next.syscall(SYS_execve, path, arguments, environment);
    else if (form == BY_FOLDER && next.execveat)
        next.execveat(fd, path, arguments, environment, flags);
    else
        next.syscall(SYS_execveat, fd, path, arguments, environment, flags);
    int saved_errno = errno;
    sample_signal_after_failed_exec();
    if (announced)
        events_add((SharedEvent){.kind = EVENT_EXEC_FAILED, .pid = system_pid()}, NULL);
    errno = saved_errno;
    return -1;
}

static int exec_path(const char *path, char *const arguments[], char *const environment[])
{
    return exec(BY_PATH, AT_FDCWD, path, arguments, environment, 0);
}

static int exec_search(const char *file, char *const arguments[], char *const environment[])
{
    return exec(BY_SEARCH, AT_FDCWD, file, arguments, environment, 0);
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec_path(path, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return exec_path(path, arguments, environ);
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return exec_search(file, arguments, environment);
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
    return exec_search(file, arguments, environ);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return exec(BY_DESCRIPTOR, fd, "", arguments, environment, 0);
}

EXPORTED int execveat(int folder, const char *path, char *const arguments[],
                      char *const environment[], int flags)
{
    return exec(BY_FOLDER, folder, path, arguments, environment, flags);
}

int exec_raw(const char *path, char *const arguments[], char *const environment[])
{
    return exec(BY_RAW_PATH, AT_FDCWD, path, arguments, environment, 0);
}

int exec_raw_at(int folder, const char *path, char *const arguments[], char *const environment[],
                int flags)
{
    return exec(BY_RAW_FOLDER, folder, path, arguments, environment, flags);
}

typedef enum {
    LIST_PATH,
    LIST_SEARCH,
    LIST_WITH_ENVIRONMENT
} ListForm;

static int exec_list(ListForm form, const char *path, const char *first, va_list rest)
{
    va_list counter;
    va_copy(counter, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counter, const char *))
        count++;
    va_end(counter);
    char **arguments = __builtin_alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    char **environment = form == LIST_WITH_ENVIRONMENT ? va_arg(rest, char **) : environ;
    return (form == LIST_SEARCH ? exec_search : exec_path)(path, arguments, environment);
}

#define DEFINE_LIST_EXEC(name, form)                            \
    EXPORTED int name(const char *path, const char *first, ...) \
    {                                                           \
        va_list rest;                                           \
        va_start(rest, first);                                  \
        int result = exec_list(form, path, first, rest);        \
        va_end(rest);                                           \
        return result;                                          \
    }

DEFINE_LIST_EXEC(execl, LIST_PATH)
DEFINE_LIST_EXEC(execlp, LIST_SEARCH)
DEFINE_LIST_EXEC(execle, LIST_WITH_ENVIRONMENT)

#define DEFINE_SPAWN(name, is_searched)                                                        \
    EXPORTED int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
                      const posix_spawnattr_t *attributes, char *const arguments[],            \
                      char *const environment[])                                               \
    {                                                                                          \
        exec_start();                                                                          \
        if (!system_can_read_command(path, arguments, environment))                            \
            return next.name(pid, path, actions, attributes, arguments, environment);          \
        SharedEvent event = before_spawn(path, is_searched, environment);                      \
        credentials_announce(environment, arguments);                                          \
        environment = ENVIRONMENT_FOR(event.agent_fate, environment);                          \
        int error = next.name(&event.pid, path, actions, attributes, arguments, environment);  \
        return after_spawn(error, event, path, arguments, pid);                                \
    }

static SharedEvent before_spawn(const char *path, bool is_searched, char *const environment[])
{
    ExecTarget program = {AT_FDCWD, path, is_searched};
    AgentFate fate = decide(program, environment);
    /* The collector may see the child before we can tell of it. */
    if (agent_is_withheld(fate))
        publish_children_fate(fate);
    return (SharedEvent){
        .kind = EVENT_SPAWNED, .time_ns = system_clock_ns(CLOCK_MONOTONIC), .agent_fate = fate};
}

static int after_spawn(int error, SharedEvent event, const char *path, char *const arguments[],
                       pid_t *pid)
{
    if (!error && pid)
        *pid = event.pid;
    if (!error)
        events_add_exec(event, path, arguments);
    if (agent_is_withheld(event.agent_fate))
        publish_children_fate(withdrawal);
    return error;
}

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)

void exec_before_shell(void)
{
    AgentFate fate = decide((ExecTarget){AT_FDCWD, _PATH_BSHELL, false}, environ);
    if (!agent_is_withheld(fate) || withdrawal)
        return;
    withdraw(fate == AGENT_HIDDEN ? fate : AGENT_NOT_HANDED_ON);
    publish_unseen_fate(fate);
}

EXPORTED int system(const char *command)
{
    exec_before_shell();
    return next.system(command);
}

/* The checker has a hook of its own. */
__attribute__((weak)) EXPORTED FILE *popen(const char *command, const char *mode)
{
    exec_before_shell();
    return next.popen(command, mode);
}

EXPORTED int wordexp(const char *words, wordexp_t *result, int flags)
{
    if (!(flags & WRDE_NOCMD) && (strstr(words, "$(") || strchr(words, '`')))
        exec_before_shell();
    exec_start();
    return next.wordexp(words, result, flags);
}
