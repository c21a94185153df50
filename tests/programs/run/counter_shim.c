/*
 * Preloaded, it gives any machine the same hardware counters: cycles count nanoseconds, branches
 * and their misses are missing, and all else counts page faults.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, number);
    void *first = va_arg(list, void *);
    long rest[5];
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    struct perf_event_attr event;
    if (number == SYS_perf_event_open) {
        event = *(struct perf_event_attr *)first;
        long kind = event.type == PERF_TYPE_HARDWARE ? (long)event.config : -1;
        if (kind == PERF_COUNT_HW_BRANCH_INSTRUCTIONS || kind == PERF_COUNT_HW_BRANCH_MISSES) {
            errno = ENOENT;
            return -1;
        }
        event.type = PERF_TYPE_SOFTWARE;
        event.config =
            kind == PERF_COUNT_HW_CPU_CYCLES ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_PAGE_FAULTS;
        first = &event;
    }
    return real(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}
