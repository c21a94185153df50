#include "agent/cpu/perf_source.h"

#include "agent/core/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Among the flags of perf_event_attr. Headers before Linux 5.13 have no name for it. */
#define PERF_REMOVE_ON_EXEC ((uint64_t)1 << 36)
/* Nor have those before 5.9 for these. */
#define CALL_CLOSE_RANGE 436
#define CLOSE_IN_OWN_TABLE 2
#define LOCKED_PARTS 8
#define HELPER_STACK 16384
/* About two seconds. */
#define MOST_LOOKS 20000

static _Atomic uint32_t rings;

static size_t ring_size(void)
{
    return 2 * (size_t)getpagesize();
}

/*
 * An exec deletes timers and their signals. An event lasts as long as its mapping, and a reader of
 * /proc can keep the old image's mappings for a moment; so it is told to end, if the kernel can.
 */
static int open_event(uint32_t type, uint64_t config, uint64_t period)
{
    struct perf_event_attr attributes = user_perf_event(type, config, period);
    char *flags = (char *)&attributes + offsetof(struct perf_event_attr, read_format) +
                  sizeof attributes.read_format;
    uint64_t bits;
    memcpy(&bits, flags, sizeof bits);
    memcpy(flags, &(uint64_t){bits | PERF_REMOVE_ON_EXEC}, sizeof bits);
    int fd = system_call(SYS_perf_event_open, &attributes, this_thread.thread->tid, -1, -1,
                         PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0 || errno != EINVAL)
        return fd;
    memcpy(flags, &bits, sizeof bits);
    return system_call(SYS_perf_event_open, &attributes, this_thread.thread->tid, -1, -1,
                       PERF_FLAG_FD_CLOEXEC);
}

/* Samples are empty records in a ring that overwrites itself: its head counts the overflows. */
static PerfSource open_source(uint32_t type, uint64_t config, uint64_t period)
{
    int fd = open_event(type, config, period);
    if (fd < 0)
        return (PerfSource){0};
    struct f_owner_ex owner = {F_OWNER_TID, this_thread.thread->tid};
    system_call(SYS_fcntl, fd, F_SETOWN_EX, &owner);
    system_call(SYS_fcntl, fd, F_SETSIG, this_thread.thread->sampler.signal);
    system_call(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    long ring = system_call(SYS_mmap, NULL, ring_size(), PROT_READ, MAP_SHARED, fd, 0L);
    system_call(SYS_close, fd);
    if (ring == -1)
        return (PerfSource){0};
    rings++;
    return (PerfSource){.ring = (void *)ring, .period = period};
}

PerfSource perf_source_open(uint32_t type, uint64_t config, uint64_t period)
{
    PerfSource source = open_source(type, config, period);
    if (!source.ring)
        agent_report(TROUBLE_NO_PERF);
    return source;
}

static void open_clock(PerfSource *source)
{
    *source = open_source(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, source->period);
}

/* It has the thread-local storage of the thread that waits for it. */
static int open_clock_in_own_table(void *source)
{
    if (system_call(CALL_CLOSE_RANGE, 0, ~0u, CLOSE_IN_OWN_TABLE) == 0 ||
        system_call(SYS_unshare, CLONE_FILES) == 0)
        open_clock(source);
    return 0;
}

/* Another thread may be counting on the lowest free descriptor, or be about to dup2 onto it. */
static void open_clock_by_helper(PerfSource *source)
{
    char *stack = system_map(HELPER_STACK);
    if (!stack)
        return;
    int helper = clone(open_clock_in_own_table, stack + HELPER_STACK,
                       CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                           CLONE_SYSVSEM | CLONE_VFORK | CLONE_UNTRACED,
                       source);
    /* We wake before it is quite gone, and until then unshare and setns would fail. */
    for (unsigned tries = 0;
         helper > 0 && tries < MOST_LOOKS && system_call(SYS_tgkill, system_pid(), helper, 0) == 0;
         tries++)
        system_back_off(tries);
    system_unmap(stack, HELPER_STACK);
}

PerfSource perf_source_open_unasked(uint64_t period_ns)
{
    PerfSource source = {.period = period_ns};
    /* A filter may deny the question too. */
    if (system_call(SYS_prctl, PR_GET_SECCOMP) != 0 ||
        (rings + 1) * ring_size() > system_limit(RLIMIT_MEMLOCK) / LOCKED_PARTS)
        return source;
    uint64_t mask = system_mask_signals(SIG_BLOCK, ~(uint64_t)0);
    if (agent_is_single_threaded())
        open_clock(&source);
    else
        open_clock_by_helper(&source);
    system_mask_signals(SIG_SETMASK, mask);
    return source;
}

void perf_source_close(PerfSource *source)
{
    if (source->ring) {
        system_call(SYS_munmap, source->ring, ring_size());
        rings--;
    }
    *source = (PerfSource){0};
}

uint64_t perf_source_overflows(const PerfSource *source)
{
    return source->ring ? __atomic_load_n(&source->ring->data_head, __ATOMIC_RELAXED) /
                              sizeof(struct perf_event_header)
                        : 0;
}

uint64_t perf_source_take(PerfSource *source)
{
    uint64_t before = source->seen;
    source->seen = perf_source_overflows(source);
    return source->seen - before;
}
