#include "agent/core/system.h"

#include "agent/core/agent.h"
#include "agent/core/filters.h"
#include "agent/core/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#define HIGHEST_ERRNO 4095

long system_call(long number, ...)
{
    long words[MACHINE_LEAST_WORDS];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < MACHINE_LEAST_WORDS; i++)
        words[i] = va_arg(rest, long);
    va_end(rest);
    long result = filters_forbid(number, words) ? -EPERM : machine_system_call(number, words);
    if (result >= 0 || result < -HIGHEST_ERRNO)
        return result;
    errno = -result;
    return -1;
}

uint64_t system_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    system_call(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

uint64_t system_memory_share(unsigned parts)
{
    uint64_t space = system_limit(RLIMIT_AS), data = system_limit(RLIMIT_DATA);
    return (space < data ? space : data) / parts;
}

struct sigaction system_action_from_kernel(const KernelAction *action)
{
    struct sigaction result = {
        .sa_handler = action->handler, .sa_flags = action->flags, .sa_restorer = action->restorer};
    memcpy(&result.sa_mask, &action->mask, sizeof action->mask);
    return result;
}

KernelAction system_action_to_kernel(const struct sigaction *action)
{
    KernelAction result = {action->sa_handler, (unsigned)action->sa_flags, action->sa_restorer, 0};
    memcpy(&result.mask, &action->sa_mask, sizeof result.mask);
    return result;
}

bool system_signal_action(int signal, struct sigaction *action)
{
    KernelAction real = {0};
    if (system_call(SYS_rt_sigaction, signal, NULL, &real, sizeof real.mask) != 0)
        return false;
    *action = system_action_from_kernel(&real);
    return true;
}

bool system_set_signal_action(int signal, const struct sigaction *action)
{
    KernelAction real = system_action_to_kernel(action);
    return system_call(SYS_rt_sigaction, signal, &real, NULL, sizeof real.mask) == 0;
}

void system_signal_self(const siginfo_t *info)
{
    long pid = system_pid(), tid = system_call(SYS_gettid);
    if (system_call(SYS_rt_tgsigqueueinfo, pid, tid, info->si_signo, info) != 0)
        system_call(SYS_tgkill, pid, tid, info->si_signo);
}

uint64_t system_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    /* libc reads this one without the kernel. */
    if (clock == CLOCK_MONOTONIC ? clock_gettime(clock, &now)
                                 : system_call(SYS_clock_gettime, clock, &now))
        return 0;
    return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* The checker's can be read all the same, and /proc shows it apart from the program's memory. */
int system_own_protection(void)
{
    return agent_is_checker ? PROT_WRITE : PROT_READ | PROT_WRITE;
}

void *system_map(size_t size)
{
    long address = system_call(SYS_mmap, NULL, size, system_own_protection(),
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    return address == -1 ? NULL : (void *)address;
}

void *system_map_array(size_t size)
{
    void *array = system_map(size);
    if (array)
        system_call(SYS_madvise, array, size, MADV_HUGEPAGE);
    return array;
}

void system_map_over(void *address, size_t size)
{
    if (system_call(SYS_mmap, address, size, system_own_protection(),
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0L) == -1)
        system_unmap(address, size);
}

void system_unmap(void *address, size_t size)
{
    if (address)
        system_call(SYS_munmap, address, size);
}

size_t system_read_file(const char *path, char *out, size_t size)
{
    long fd = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    long length = system_call(SYS_read, fd, out, size);
    system_call(SYS_close, fd);
    return length > 0 ? length : 0;
}

const char *system_read_text(const char *path, char *room, size_t size)
{
    room[system_read_file(path, room, size - 1)] = '\0';
    return room;
}

bool system_is_mapped(uintptr_t address)
{
    return system_call(SYS_msync, address & -(uintptr_t)getpagesize(), 1L, MS_ASYNC) == 0;
}

/* The kernel reads the new mask before it looks at `how`. */
static bool page_is_readable(uintptr_t page)
{
    return page && system_call(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) != 0 &&
           errno == EINVAL;
}

static bool copy_if_readable(uintptr_t address, void *out, size_t size)
{
    if (address + size < address)
        return false;
    for (uintptr_t page = address & -SMALLEST_PAGE; page < address + size; page += SMALLEST_PAGE)
        if (!page_is_readable(page))
            return false;
    memcpy(out, (const void *)address, size);
    return true;
}

bool system_peek(uintptr_t address, void *out, size_t size)
{
    struct iovec local = {out, size}, remote = {(void *)address, size};
    /* By thread id: the process's own id stops working once the main thread has exited. */
    long tid = this_thread.tid && agent_is_active() ? this_thread.tid : system_call(SYS_gettid);
    long copied = system_call(SYS_process_vm_readv, tid, &local, 1L, &remote, 1L, 0L);
    if (copied >= 0 || errno == EFAULT)
        return copied == (long)size;
    /* Some containers deny that call. This way leaves a moment for an unmapping to slip in. */
    return copy_if_readable(address, out, size);
}

bool system_read_argument(const void *address, void *out, size_t size)
{
    int saved_errno = errno;
    bool is_read = copy_if_readable((uintptr_t)address, out, size);
    errno = saved_errno;
    return is_read;
}

/* Pages that were found readable. Each has one place, by its number. */
typedef struct {
    uintptr_t pages[16];
} KnownPages;

static bool byte_is_readable(KnownPages *known, const void *byte)
{
    uintptr_t page = (uintptr_t)byte & -SMALLEST_PAGE;
    uintptr_t *place =
        &known->pages[page / SMALLEST_PAGE % (sizeof known->pages / sizeof *known->pages)];
    if (*place != page)
        *place = page_is_readable(page) ? page : 0;
    return page && *place == page;
}

static bool text_is_readable(KnownPages *known, const char *text)
{
    for (size_t rest; byte_is_readable(known, text); text += rest) {
        rest = SMALLEST_PAGE - (uintptr_t)text % SMALLEST_PAGE;
        if (strnlen(text, rest) < rest)
            return true;
    }
    return false;
}

static bool list_is_readable(KnownPages *known, char *const list[])
{
    for (; list; list++) {
        if (!byte_is_readable(known, list) || !byte_is_readable(known, (char *)(list + 1) - 1))
            return false;
        if (!*list)
            break;
        if (!text_is_readable(known, *list))
            return false;
    }
    return true;
}

bool system_can_read_command(const char *path, char *const arguments[], char *const environment[])
{
    int saved_errno = errno;
    KnownPages known = {0};
    /* A seccomp filter may deny the means to tell. */
    bool is_readable = !byte_is_readable(&known, &known) ||
                       (text_is_readable(&known, path) && list_is_readable(&known, arguments) &&
                        list_is_readable(&known, environment));
    errno = saved_errno;
    return is_readable;
}

bool system_can_overwrite(uintptr_t address, size_t size)
{
    for (size_t offset = size - sizeof(uint64_t);;
         offset -= offset < SMALLEST_PAGE ? offset : SMALLEST_PAGE) {
        if (system_call(SYS_rt_sigprocmask, SIG_BLOCK, NULL, address + offset, sizeof(uint64_t)) !=
            0)
            return false;
        if (offset == 0)
            return true;
    }
}

uint64_t system_mask_signals(int how, uint64_t signals)
{
    uint64_t before = 0;
    system_call(SYS_rt_sigprocmask, how, &signals, &before, sizeof signals);
    return before;
}

void system_back_off(unsigned tries)
{
    enum {
        SPINS = 64,
        YIELDS = 16
    };
    int saved_errno = errno;
    /* Yielding alone would never let a holder of lower priority run. */
    if (tries >= SPINS + YIELDS)
        system_call(SYS_nanosleep, &(struct timespec){0, 50000}, NULL);
    else if (tries >= SPINS)
        system_call(SYS_sched_yield);
    errno = saved_errno;
}
