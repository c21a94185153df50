/* What a program may count on in functions that the agent stands in front of, on any glibc. */
#include "planted.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>

static void *wait_for_any(void *unused)
{
    wait(NULL);
    return unused;
}

static void *wait_for_one(void *child)
{
    waitpid(*(pid_t *)child, NULL, 0);
    return NULL;
}

/* The child's own end limits a wait that cannot be cancelled. */
static void cancel_waits(void)
{
    void *(*const waiters[])(void *) = {wait_for_any, wait_for_one};
    for (size_t i = 0; i < sizeof waiters / sizeof *waiters; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit((int)sleep(20));
        pthread_t thread;
        void *result;
        CHECK(child > 0 && pthread_create(&thread, NULL, waiters[i], &child) == 0);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
        CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    }
}

/* The first version of posix_spawn, which libc still has, hands such a file to the shell. */
static void spawn_text(void)
{
    int fd = open("text", O_WRONLY | O_CREAT | O_TRUNC, 0755);
    CHECK(fd >= 0 && dprintf(fd, "exit 0\n") > 0 && close(fd) == 0);
    char *arguments[] = {"./text", NULL};
    pid_t child;
    CHECK(posix_spawn(&child, *arguments, NULL, NULL, arguments, environ) == ENOEXEC);
    CHECK(posix_spawnp(&child, *arguments, NULL, NULL, arguments, environ) == ENOEXEC);
}

/* As a program does that is built once for many systems. */
static void fork_by_best_means(void)
{
    pid_t (*bare_fork)(void) = (pid_t(*)(void))dlsym(RTLD_DEFAULT, "_Fork");
    pid_t child = bare_fork ? bare_fork() : fork();
    if (child == 0)
        _exit(7);
    CHECK(exit_code(child) == 7);
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"cancel-waits", cancel_waits}, {"spawn-text", spawn_text}, {"fork", fork_by_best_means}};
    RUN_SCENE(argc, argv, scenes);
    return 0;
}
