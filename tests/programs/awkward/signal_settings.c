/* Resets, ignores, handles or blocks every signal, and prints its settings before and after. */
#include "signals.h"

DEFINE_BURN(settings_burn)
DEFINE_ALLOC(settings_alloc)

static void unexpected(int number, siginfo_t *info, void *context)
{
    CHECK(!number && !info && !context);
}

static const char *name_of(sighandler_t handler)
{
    return handler == SIG_DFL ? "default" : handler == SIG_IGN ? "ignored" : "handled";
}

static void print_settings(void)
{
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0);
    printf("stack: flags %d, size %zu\n", stack.ss_flags, stack.ss_size);
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        if (!is_catchable(number))
            continue;
        CHECK(sigaction(number, NULL, &action) == 0 && !is_pending(number));
        CHECK(!(action.sa_flags & SA_SIGINFO) || action.sa_sigaction == unexpected);
        printf("%d: %s, flags %x, masks SIGURG %d, blocked %d\n", number,
               name_of(action.sa_handler),
               action.sa_flags & (SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_NODEFER | SA_RESETHAND),
               sigismember(&action.sa_mask, SIGURG), is_blocked(number));
    }
}

static void change(char **argv, int number)
{
    sigset_t set = only(number);
    if (mode_is(argv, "reset"))
        printf("%d was %s\n", number, name_of(signal(number, SIG_DFL)));
    else if (mode_is(argv, "ignore"))
        printf("%d was %s\n", number, name_of(sysv_signal(number, SIG_IGN)));
    else if (mode_is(argv, "handle"))
        handle(number, unexpected, SA_NODEFER);
    else
        CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
}

NAMED static void *work(void *unused)
{
    settings_alloc(1024);
    settings_burn(100);
    print_settings();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    CHECK(argc == 2);
    print_settings();
    for (int number = 1; number <= SIGRTMAX; number++)
        if (is_catchable(number))
            change(argv, number);
    work(NULL);
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    return 0;
}
