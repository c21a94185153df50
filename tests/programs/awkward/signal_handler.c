/* Works in a handler that blocks every signal, and leaves it by returning or by siglongjmp. */
#include "signals.h"
#include <setjmp.h>

DEFINE_BURN(handler_burn)
DEFINE_ALLOC(handler_alloc)
static sigjmp_buf escape;
static volatile int jumps;

static void on_signal(int number, siginfo_t *info, void *context)
{
    CHECK(number == SIGUSR1 && info->si_pid == getpid());
    CHECK(!sigismember(&((ucontext_t *)context)->uc_sigmask, SIGURG));
    handler_alloc(2048);
    handler_burn(200);
    CHECK(is_blocked(SIGURG) && is_blocked(SIGSEGV) && is_blocked(SIGUSR2));
    if (jumps)
        siglongjmp(escape, 1);
}

NAMED static void interrupted(void)
{
    CHECK(raise(SIGUSR1) == 0 && !jumps);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    jumps = mode_is(argv, "longjmp");
    handle(SIGUSR1, on_signal, 0);
    if (sigsetjmp(escape, 1) == 0)
        interrupted();
    CHECK(!is_blocked(SIGURG) && !is_blocked(SIGSEGV) && !is_blocked(SIGUSR2));
    puts("ok");
    return 0;
}
