/* Shorthand for the programs that use signals. */
#ifndef SIGNALS_H
#define SIGNALS_H
#include "awkward.h"
#include <pthread.h>
#include <signal.h>

static inline sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline void change_mask(int how, int number)
{
    sigset_t set = only(number);
    CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

static inline int is_blocked(int number)
{
    sigset_t set;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0);
    return sigismember(&set, number);
}

static inline int is_pending(int number)
{
    sigset_t set;
    CHECK(sigpending(&set) == 0);
    return sigismember(&set, number);
}

/* False for the two that nobody can catch, and for those that the C library keeps to itself. */
static inline int is_catchable(int number)
{
    return number != SIGKILL && number != SIGSTOP && (number <= SIGSYS || number >= SIGRTMIN);
}

/* Installs a handler that runs with every signal blocked. */
static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    sigfillset(&action.sa_mask);
    CHECK(sigaction(number, &action, NULL) == 0);
}
#endif
