/* libc's syscall, by which a program can go round the hooks for signals, filters and exec. */
#include "agent/exec/exec.h"
#include "agent/linking/next.h"
#include "agent/seccomp.h"
#include "agent/signals/call_site.h"
#include "agent/signals/signals.h"

/* As libc's, it passes six words on, however many the caller gave. */
long hook_syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
EXPORTED long hook_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (!LIKELY(next.syscall) && !next_resolve())
        return system_call(number, a, b, c, d, e, f);
    switch (number) {
    case SYS_rt_sigaction:
        return signals_change_raw((int)a, (const KernelAction *)b, (KernelAction *)c, d);
    case SYS_sigaltstack:
        return altstack_change((const stack_t *)a, (stack_t *)b);
    case SYS_rt_sigpending:
        return masks_read_pending((sigset_t *)a, b);
    case SYS_rt_sigprocmask:
        masks_expect_change((int)a, (const sigset_t *)b);
        return next.syscall(number, a, b, c, d);
    case SYS_rt_sigtimedwait:
        return call_site_call(number, (long)masks_without_samples((void *)a, &(sigset_t){0}), b, c,
                              d, e, f);
    case SYS_signalfd:
    case SYS_signalfd4:
        return next.syscall(number, a, masks_without_samples((void *)b, &(sigset_t){0}), c, d);
    case SYS_seccomp:
        return seccomp_raw(a, b, c);
    case SYS_prctl:
        return (int)a == PR_SET_SECCOMP ? seccomp_raw_prctl(b, c)
                                        : next.syscall(number, a, b, c, d, e);
    case SYS_execve:
        return exec_raw((const char *)a, (char **)b, (char **)c);
    case SYS_execveat:
        return exec_raw_at((int)a, (const char *)b, (char **)c, (char **)d, (int)e);
    default:
        if (waits_end_at_any_handler(number))
            return call_site_call(number, a, b, c, d, e, f);
        return next.syscall(number, a, b, c, d, e, f);
    }
}
