/* Handles every real-time signal, and counts on getting just those it queued, in order. */
#include "signals.h"

DEFINE_BURN(realtime_burn)
DEFINE_ALLOC(realtime_alloc)
static volatile sig_atomic_t received;

static void on_signal(int number, siginfo_t *info, void *context)
{
    CHECK(context && number == SIGRTMIN + received / 2 && info->si_value.sival_int == received);
    received++;
}

int main(void)
{
    int sent = 0;
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        handle(number, on_signal, 0);
    realtime_alloc(2048);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        change_mask(SIG_BLOCK, number);
        for (int i = 0; i < 2; i++)
            CHECK(sigqueue(getpid(), number, (union sigval){.sival_int = sent++}) == 0);
        realtime_burn(7);
        change_mask(SIG_UNBLOCK, number);
        CHECK(received == sent);
    }
    printf("ok %d to %d\n", SIGRTMIN, SIGRTMAX);
    return 0;
}
