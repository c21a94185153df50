/*
 * The first handler that the kernel starts decides how an interrupted call ends. A tick that meets
 * a thread on its way into a wait is only acted on when the thread wakes, and its sample then comes
 * ahead of whatever woke it. So the sample's handler gives the call the end that it has alone.
 */
#include "agent/linking/next.h"
#include "agent/signals/actions.h"
#include "agent/signals/call_site.h"
#include "agent/signals/signals.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* A handler that has just run may be gone, as it is with SA_RESETHAND. */
static _Atomic bool had_handler, had_handler_on_stack;

void waits_note_action(const struct sigaction *action)
{
    if (!action_is_handler(action))
        return;
    had_handler = true;
    if (action->sa_flags & SA_ONSTACK)
        had_handler_on_stack = true;
}

bool waits_end_at_any_handler(long number)
{
    switch (number) {
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_getevents:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_semop:
    case SYS_semtimedop:
        return true;
    default:
        return false;
    }
}

/* Of `signals`, those whose handler has all of `flags`, or may have: a filter can hide it. */
static uint64_t handled(uint64_t signals, int flags)
{
    uint64_t found = 0;
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (!(signals & ~SAMPLE_BIT & SIGNAL_BIT(signal)))
            continue;
        bool is_known = system_signal_action(signal, &action);
        if (is_known)
            signals_disguise(signal, &action);
        if (!is_known || (action_is_handler(&action) && (action.sa_flags & flags) == flags))
            found |= SIGNAL_BIT(signal);
    }
    return found;
}

/* Finds those that wait for a handler of the program's, and are not in `blocked`. */
static bool find_due_signals(uint64_t blocked, uint64_t *due)
{
    uint64_t pending = 0;
    bool is_known = system_call(SYS_rt_sigpending, &pending, sizeof pending) == 0;
    *due = handled(pending & ~blocked, 0);
    return is_known;
}

/* Some calls have a mask of their own, which the kernel took away as it started our handler. */
static uint64_t mask_during(Memory *memory, const ucontext_t *context, long number)
{
    uintptr_t address = 0;
    if (number == SYS_rt_sigsuspend)
        address = call_site_argument(context, 0);
    else if (number == SYS_ppoll)
        address = call_site_argument(context, 3);
    else if (number == SYS_epoll_pwait || number == SYS_epoll_pwait2)
        address = call_site_argument(context, 4);
    else if (number == SYS_pselect6 && call_site_argument(context, 5))
        memory_read(memory, call_site_argument(context, 5), &address, sizeof address);
    uint64_t mask;
    return address && memory_read(memory, address, &mask, sizeof mask)
               ? mask
               : masks_to_bits(&context->uc_sigmask);
}

/*
 * A sample that comes as the program's handler returns finds the same registers as one that broke
 * into the wait. To wait again would then be to miss the signal.
 */
static bool may_follow_handler(Memory *memory, const ucontext_t *context, uint64_t blocked)
{
    if (call_site_has_spent_frame(memory, context))
        return had_handler || handled(~blocked, 0);
    /* On the alternate stack, our frame has wiped out the other. */
    return had_handler_on_stack || handled(~blocked, SA_ONSTACK);
}

/*
 * select and ppoll have counted their timeout down. A sleep may have been told what is left, and
 * libc has no more use for the register with the whole time.
 */
static void shorten_sleep(ucontext_t *context, long number)
{
    bool is_relative =
        number == SYS_nanosleep ||
        (number == SYS_clock_nanosleep && !(call_site_argument(context, 1) & TIMER_ABSTIME));
    int whole = number == SYS_nanosleep ? 0 : 2;
    uintptr_t rest = call_site_argument(context, whole + 1);
    if (is_relative && rest &&
        modules_initial_id(machine_pc(context)) == modules_initial_id((uintptr_t)next.__sigaction))
        call_site_set_argument(context, whole, rest);
}

static void resume_wait(Memory *memory, ucontext_t *context)
{
    long number = call_site_interrupted_number(memory, context);
    /* A futex ends so if it has a timeout. */
    if (!waits_end_at_any_handler(number) && number != SYS_futex)
        return;
    uint64_t blocked = mask_during(memory, context, number);
    bool may_be_over = may_follow_handler(memory, context, blocked);
    /* Last, since a signal that comes after this look counts as one from before the call. */
    uint64_t due;
    if (!find_due_signals(blocked, &due))
        return;
    /* One that only the call lets in would stay pending. The new call takes it at once. */
    if (due ? due & masks_to_bits(&context->uc_sigmask) : !may_be_over) {
        shorten_sleep(context, number);
        call_site_rewind(context, number);
    }
}

static bool descriptor_can_block(int fd)
{
    struct stat status;
    return system_call(SYS_fstat, fd, &status) == 0 && !S_ISREG(status.st_mode) &&
           !S_ISBLK(status.st_mode) && !(system_call(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK);
}

static bool is_pipe(int folder, uintptr_t path)
{
    struct stat status;
    return system_call(SYS_newfstatat, folder, path, &status, 0) == 0 && S_ISFIFO(status.st_mode);
}

/* Whether a signal can make the rewound call fail. If not, it has not even begun. */
static bool can_block(const ucontext_t *context)
{
    int first = (int)call_site_argument(context, 0);
    uintptr_t second = call_site_argument(context, 1), third = call_site_argument(context, 2),
              fourth = call_site_argument(context, 3);
    switch (call_site_rewound_number(context)) {
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
        return descriptor_can_block(first);
    case SYS_recvfrom:
    case SYS_sendto:
        return !(fourth & MSG_DONTWAIT) && descriptor_can_block(first);
    case SYS_recvmsg:
    case SYS_sendmsg:
        return !(third & MSG_DONTWAIT) && descriptor_can_block(first);
    case SYS_openat:
        return !(third & O_NONBLOCK) && is_pipe(first, second);
    case SYS_wait4:
        return !(third & WNOHANG);
    case SYS_waitid:
        return !(fourth & WNOHANG);
    case SYS_flock:
        return !(second & (LOCK_NB | LOCK_UN));
    case SYS_fcntl:
        return (int)second == F_SETLKW || (int)second == F_OFD_SETLKW;
    case SYS_futex:
        return ((int)second & FUTEX_CMD_MASK) == FUTEX_WAIT ||
               ((int)second & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
        return !(system_call(SYS_fcntl, first, F_GETFL) & O_NONBLOCK);
    default:
        return false;
    }
}

/* Our handler has SA_RESTART. The program's, as for an alarm that is to end a read, may not. */
static void undo_restart(ucontext_t *context)
{
    uint64_t due;
    find_due_signals(masks_to_bits(&context->uc_sigmask), &due);
    uint64_t first = due & -due;
    if (first && !handled(first, SA_RESTART) && can_block(context))
        call_site_interrupt(context);
}

void waits_mend(ucontext_t *context)
{
    AgentThread *thread = this_thread.thread;
    if (call_site_is_rewound(context))
        undo_restart(context);
    else if (thread && machine_call_was_interrupted(context))
        resume_wait(safe_memory_reset(&thread->for_samples.module_reader, 0, 0), context);
}
