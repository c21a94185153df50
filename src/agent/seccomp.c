/* The calls by which a program installs a seccomp filter, which must not kill it for our sake. */
#include "agent/seccomp.h"

#include "agent/core/arena.h"
#include "agent/core/filters.h"
#include "agent/linking/next.h"
#include "agent/signals/signals.h"

#include <errno.h>
#include <linux/seccomp.h>

/* Headers before Linux 5.0 have no name for this flag. */
#define NEW_LISTENER (1 << 3)

static Filter *expect(bool is_strict, long program, bool is_for_all_threads)
{
    agent_start();
    int saved_errno = errno;
    Filter *filter =
        is_strict ? filters_copy_strict_mode() : filters_copy((const struct sock_fprog *)program);
    if (filter) {
        sample_signal_before_filter(filter, is_for_all_threads);
        filters_enforce(filter);
    }
    errno = saved_errno;
    return filter;
}

static void settle(Filter *filter, bool is_installed)
{
    if (!filter)
        return;
    if (!is_installed)
        filters_withdraw(filter);
    else if (filters_forbid_mapping())
        agent_report(TROUBLE_FILTERED_MEMORY);
    sample_signal_after_filter(filter, is_installed);
}

long seccomp_raw(long operation, long flags, long program)
{
    /* libseccomp makes calls that must fail, to learn what the kernel has. */
    bool is_strict = (unsigned)operation == SECCOMP_SET_MODE_STRICT && !(unsigned)flags;
    Filter *filter = is_strict || (unsigned)operation == SECCOMP_SET_MODE_FILTER
                         ? expect(is_strict, program, flags & SECCOMP_FILTER_FLAG_TSYNC)
                         : NULL;
    long result = next.syscall(SYS_seccomp, operation, flags, program);
    /* More than 0 is a descriptor, or else the thread that could not take the filter. */
    settle(filter, result == 0 || (result > 0 && flags & NEW_LISTENER));
    return result;
}

long seccomp_raw_prctl(long mode, long program)
{
    Filter *filter = expect(mode == SECCOMP_MODE_STRICT, program, false);
    long result = next.syscall(SYS_prctl, (long)PR_SET_SECCOMP, mode, program, 0L, 0L);
    settle(filter, result == 0);
    return result;
}

int hook_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
EXPORTED int hook_prctl(int option, long a, long b, long c, long d)
{
    if (!LIKELY(next.prctl) && !next_resolve())
        return (int)system_call(SYS_prctl, option, a, b, c, d);
    return option == PR_SET_SECCOMP ? (int)seccomp_raw_prctl(a, b) : next.prctl(option, a, b, c, d);
}
