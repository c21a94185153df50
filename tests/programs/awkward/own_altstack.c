/* Has its own signal stack: works in a handler there, recovers from an overflow, or removes it. */
#include "signals.h"
#include <setjmp.h>
#include <sys/mman.h>

DEFINE_BURN(altstack_burn)
DEFINE_ALLOC(altstack_alloc)
enum {
    SIZE = 64 << 10
};
static char *own;
static sigjmp_buf escape;

static void work(void)
{
    altstack_alloc(2048);
    printf("ok %08x\n", altstack_burn(200));
}

static void check_stack(int flags)
{
    stack_t now;
    CHECK(sigaltstack(NULL, &now) == 0 && now.ss_flags == flags);
    CHECK(flags == SS_DISABLE || (now.ss_sp == own && now.ss_size == SIZE));
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    char *here = __builtin_frame_address(0);
    CHECK(info && context && here > own && here < own + SIZE);
    check_stack(SS_ONSTACK);
    if (number == SIGSEGV)
        siglongjmp(escape, 1);
    work();
}

NAMED static int runaway(int depth)
{
    volatile char frame[512];
    frame[0] = (char)depth;
    return depth ? runaway(depth - 1) + frame[0] : 0;
}

NAMED static void *use_own_stack(void *argv)
{
    own = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t old, wanted = {.ss_sp = own, .ss_size = SIZE};
    CHECK(own != MAP_FAILED && sigaltstack(&wanted, &old) == 0 && old.ss_flags == SS_DISABLE);
    handle(SIGUSR1, on_signal, SA_ONSTACK);
    handle(SIGSEGV, on_signal, SA_ONSTACK);
    if (mode_is(argv, "handler")) {
        CHECK(raise(SIGUSR1) == 0);
        check_stack(0);
    } else if (mode_is(argv, "overflow")) {
        if (sigsetjmp(escape, 1) == 0) {
            runaway(200000);
            CHECK(!"the stack did not overflow");
        }
        work();
        check_stack(0);
    } else {
        CHECK(sigaltstack(&old, NULL) == 0 && munmap(own, SIZE) == 0);
        work();
        check_stack(SS_DISABLE);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(argc == 2 && pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, 1 << 20) == 0);
    CHECK(pthread_create(&thread, &attributes, use_own_stack, argv) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    return 0;
}
