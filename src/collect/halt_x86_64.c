#include "collect/clock.h"
#include "collect/halt.h"
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#define PATIENCE (2 * SECOND)
#define POLL_US 100
/* The kernel's own: start the call again, unless a signal handler runs first. */
#define ERESTARTNOHAND 514

/* Leaves its end, if that comes instead, for whoever waits for it. */
static gboolean await_stop(Halt *halt)
{
    for (guint64 deadline = now_ns() + PATIENCE; now_ns() < deadline; g_usleep(POLL_US)) {
        siginfo_t change = {0};
        if (waitid(P_PID, halt->tid, &change, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
            return FALSE;
        if (!change.si_pid)
            continue;
        halt->signal = change.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : change.si_status;
        errno = ESRCH;
        return change.si_code == CLD_TRAPPED;
    }
    errno = ETIMEDOUT;
    return FALSE;
}

gboolean halt_begin(Halt *halt, pid_t tid, Registers *registers)
{
    *halt = (Halt){.tid = tid};
    struct user_regs_struct user;
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0 ||
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0 || !await_stop(halt) ||
        ptrace(PTRACE_GETREGS, tid, NULL, &user) != 0)
        return FALSE;

    /* It had just gone into a call, such as epoll_wait, that any stop would make fail. */
    if ((gint64)user.orig_rax >= 0 && (gint64)user.rax == -EINTR) {
        user.rax = -ERESTARTNOHAND;
        ptrace(PTRACE_SETREGS, tid, NULL, &user);
    }
    *registers = (Registers){.value = {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi,
                                       user.rbp, user.rsp, user.r8, user.r9, user.r10, user.r11,
                                       user.r12, user.r13, user.r14, user.r15, user.rip},
                             .known = (1u << ARCH_REGISTERS) - 1};
    return TRUE;
}

void halt_end(const Halt *halt)
{
    ptrace(PTRACE_DETACH, halt->tid, NULL, (void *)(intptr_t)halt->signal);
}
