/* Rare things that programs do, and that must neither harm them nor mislead the profile. */
#include "planted.h"
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

DEFINE_SPIN(seen_part)
DEFINE_SPIN(hidden_part)

static void needs_much_stack(int signal)
{
    volatile char frame[400000];
    for (size_t i = sizeof frame; i > 0; i -= 1000)
        frame[i - 1] = (char)signal;
}

static void handler_without_own_stack(void)
{
    struct sigaction action = {.sa_handler = needs_much_stack, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

static void raw_mask(void)
{
    unsigned long all = ~0ul, before;
    seen_part(0.1);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    hidden_part(0.2);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
}

static void relative_plugin(void)
{
    void (*work)(void) = (void (*)(void))dlsym(dlopen("./mapper.so", RTLD_NOW), "plugin_maps");
    CHECK(chdir("/") == 0);
    work();
    usleep(400000);
}

static void *look_up_for_ever(void *unused)
{
    while (dlsym(RTLD_DEFAULT, "puts"))
        continue;
    return unused;
}

static void fork_during_dlsym(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, look_up_for_ever, NULL) == 0);
    for (int i = 0, status; i < 200; i++) {
        if (fork() == 0) {
            alarm(20);
            _exit(!dlopen("libm.so.6", RTLD_NOW) || !dlsym(RTLD_DEFAULT, "puts"));
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {{"handler", handler_without_own_stack},
                                   {"raw-mask", raw_mask},
                                   {"fork-during-dlsym", fork_during_dlsym},
                                   {"relative-plugin", relative_plugin}};
    RUN_SCENE(argc, argv, scenes);
    return 0;
}
