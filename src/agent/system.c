#include "agent/system.h"

#include "agent/agent.h"
#include "agent/checker.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

uint64_t system_clock_ns(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return 0;
    return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void *system_map(size_t size)
{
    long address = syscall(SYS_mmap, NULL, size, checker_own_protection,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    return address == -1 ? NULL : (void *)address;
}

void *system_map_array(size_t size)
{
    void *array = system_map(size);
    if (array)
        syscall(SYS_madvise, array, size, MADV_HUGEPAGE);
    return array;
}

void system_unmap(void *address, size_t size)
{
    if (address)
        syscall(SYS_munmap, address, size);
}

size_t system_read_file(const char *path, char *out, size_t size)
{
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    long length = syscall(SYS_read, fd, out, size);
    syscall(SYS_close, fd);
    return length > 0 ? length : 0;
}

bool system_is_mapped(uintptr_t address)
{
    return syscall(SYS_msync, address & -(uintptr_t)getpagesize(), 1L, MS_ASYNC) == 0;
}

/* The kernel reads the new mask before it looks at `how`. */
static bool page_is_readable(uintptr_t page)
{
    return page && syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) != 0 &&
           errno == EINVAL;
}

bool system_peek(uintptr_t address, void *out, size_t size)
{
    struct iovec local = {out, size}, remote = {(void *)address, size};
    /* By thread id: the process's own id stops working once the main thread has exited. */
    long tid = this_thread.tid && agent_is_active() ? this_thread.tid : syscall(SYS_gettid);
    long copied = syscall(SYS_process_vm_readv, tid, &local, 1L, &remote, 1L, 0L);
    if (copied >= 0 || errno == EFAULT)
        return copied == (long)size;
    /* Some containers deny that call. This way leaves a moment for an unmapping to slip in. */
    if (address + size < address)
        return false;
    for (uintptr_t page = address & -SMALLEST_PAGE; page < address + size; page += SMALLEST_PAGE)
        if (!page_is_readable(page))
            return false;
    memcpy(out, (const void *)address, size);
    return true;
}

bool system_can_overwrite(uintptr_t address, size_t size)
{
    for (size_t offset = size - sizeof(uint64_t);;
         offset -= offset < SMALLEST_PAGE ? offset : SMALLEST_PAGE) {
        if (syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, address + offset, sizeof(uint64_t)) != 0)
            return false;
        if (offset == 0)
            return true;
    }
}

uint64_t system_mask_signals(int how, uint64_t signals)
{
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, how, &signals, &before, sizeof signals);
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
        syscall(SYS_nanosleep, &(struct timespec){0, 50000}, NULL);
    else if (tries >= SPINS)
        syscall(SYS_sched_yield);
    errno = saved_errno;
}
