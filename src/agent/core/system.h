/*
 * The agent's own system calls. They bypass other preloaded hooks, are never cancellation points,
 * and are made from the agent's code, by which `--syscalls` tells them from the program's.
 */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <time.h>

#define NS_PER_SECOND 1000000000u
#define SMALLEST_PAGE 4096

/* As libc's syscall. A call that the program's seccomp filter would kill fails with EPERM. */
long system_call(long number, ...);

static inline pid_t system_pid(void)
{
    return system_call(SYS_getpid);
}

/* The soft limit. */
uint64_t system_limit(int resource);

/* One part in `parts` of the lower of `ulimit -v` and `ulimit -d`, as they are now. */
uint64_t system_memory_share(unsigned parts);

/* A signal's action in the form of the system call. */
typedef struct {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} KernelAction;

struct sigaction system_action_from_kernel(const KernelAction *action);
KernelAction system_action_to_kernel(const struct sigaction *action);

bool system_signal_action(int signal, struct sigaction *action);
/* One with a handler must come from an action that was read: only libc knows how they return. */
bool system_set_signal_action(int signal, const struct sigaction *action);

/* Sends a signal to the calling thread again, with its details if possible. */
void system_signal_self(const siginfo_t *info);

/* 0 if the clock cannot be read. */
uint64_t system_clock_ns(clockid_t clock);

/* Of the agent's private memory. */
int system_own_protection(void);

/* Zeroed private memory, or NULL. */
void *system_map(size_t size);
/* The same for an array that will be filled, in huge pages where the kernel has them. */
void *system_map_array(size_t size);
/* The same in the place of a mapping. If that fails, it is unmapped. */
void system_map_over(void *address, size_t size);
/* NULL is ignored. */
void system_unmap(void *address, size_t size);

/* Reads up to `size` bytes from the start of a file; returns how many. */
size_t system_read_file(const char *path, char *out, size_t size);

/* The same as a string, which is empty if the file cannot be read. Returns `room`. */
const char *system_read_text(const char *path, char *room, size_t size);

/* What follows the first `name` in such a text; an empty string if it is not there. */
static inline const char *text_field(const char *text, const char *name)
{
    const char *place = strstr(text, name);
    return place ? place + strlen(name) : "";
}

/* What follows `prefix`, or NULL if the text does not start with it. Calls no libc. */
static inline const char *text_behind(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix ? NULL : text;
}

#define PROC_PATH_SIZE 40

/* A path with a number in it, such as "/proc/" PID "/stat". Returns `room`. */
static inline const char *proc_path(char room[PROC_PATH_SIZE], const char *before, unsigned number,
                                    const char *after)
{
    char *end = stpcpy(room, before);
    for (unsigned rest = number; end++, rest >= 10;)
        rest /= 10;
    stpcpy(end, after);
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return room;
}

bool system_is_mapped(uintptr_t address);

/* Copies from an address that may not be mapped, or may be unmapped meanwhile. */
bool system_peek(uintptr_t address, void *out, size_t size);

/* Copies what the program passes to a system call, unless that would fail on it. Keeps errno. */
bool system_read_argument(const void *address, void *out, size_t size);

/* False if an exec with these would fail with EFAULT. The lists may be NULL. Keeps errno. */
bool system_can_read_command(const char *path, char *const arguments[], char *const environment[]);

/* Finds out by writing there, which lets a stack grow. `size` is a word or more. */
bool system_can_overwrite(uintptr_t address, size_t size);

/* Between tries for a lock, whose holder may have lost its core. Keeps errno. */
void system_back_off(unsigned tries);

static inline void system_lock(_Atomic bool *lock)
{
    for (unsigned tries = 0; atomic_exchange_explicit(lock, true, memory_order_acquire); tries++)
        system_back_off(tries);
}

static inline void system_unlock(_Atomic bool *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}

/* Sets the real mask, in the kernel's form: bit N-1 for signal N. Returns the one before. */
uint64_t system_mask_signals(int how, uint64_t signals);

#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))
#define ALL_SIGNALS UINT64_MAX
/* A fault kills if its signal is blocked, and so does a seccomp filter that answers by SIGSYS. */
#define ASYNCHRONOUS_SIGNALS (~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS)))

#define FAULT_SIGNALS                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
