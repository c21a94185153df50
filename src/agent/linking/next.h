/* The functions that our hooks stand in front of: libc's, or another allocator's. */
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

/* libc's other name for sigaction, which neither a sanitizer nor Java's libjsig intercepts. */
int __sigaction(int signal, const struct sigaction *action, struct sigaction *old);

/* What longjmp becomes with _FORTIFY_SOURCE. */
void __longjmp_chk(jmp_buf target, int value);

#if !__GLIBC_PREREQ(2, 34)
int execveat(int folder, const char *path, char *const arguments[], char *const environment[],
             int flags);
#endif

/* clang-format off */
#define HEAP_FUNCTIONS(X) \
    X(malloc) X(free) X(calloc) X(realloc) X(reallocarray) \
    X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc) X(malloc_usable_size)
#define HOOKED_FUNCTIONS(X) HEAP_FUNCTIONS(X) \
    X(pthread_create) X(fork) X(dlclose) X(_exit) \
    X(sigaction) X(signal) X(sysv_signal) X(sigaltstack) X(pthread_sigmask) X(sigsuspend) \
    X(sigtimedwait) X(sigwaitinfo) X(sigwait) X(sigprocmask) X(__sigaction) X(ssignal) X(syscall) \
    X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk) X(signalfd) X(prctl) \
    X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(wait4) X(waitid) \
    X(system) X(popen) X(wordexp) X(execveat) /* the last is NULL before glibc 2.34 */
/* clang-format on */

typedef struct {
#define DECLARE(name) __typeof__(name) *(name);
    HOOKED_FUNCTIONS(DECLARE)
#undef DECLARE
    pid_t (*bare_fork)(void); /* _Fork; NULL before glibc 2.34 */
} NextFunctions;

extern NextFunctions next __attribute__((visibility("hidden")));

/*
 * Fills `next`, all at once because dlsym is not safe where most hooks are called. Returns false
 * to the allocations that dlsym itself makes meanwhile.
 */
bool next_resolve(void);

#define MOST_DIVERSIONS 256

/* Exports that were changed to lead to the agent. */
typedef struct {
    size_t count;
    struct Diversion {
        const char *name;
        void *real, *substitute;
    } all[MOST_DIVERSIONS];
} Diversions;

/* Those of the program's own namespace, which next_lookup sees through. */
extern Diversions next_diversions __attribute__((visibility("hidden")));

/*
 * dlsym that leaves no error for the program's dlerror to find. With RTLD_NEXT it gives what a hook
 * must call, which never leads back to that hook. Not safe in a signal handler.
 */
void *next_lookup(void *handle, const char *name);
