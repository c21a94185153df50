/* Process trees with known figures. */
#include "planted.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

DEFINE_SPIN(child_part)

static void wait_for_all(void)
{
    while (wait(NULL) > 0)
        continue;
}

static void many_children(void)
{
    static char buffer[10000];
    for (int i = 0; i < 300; i++) {
        if (fork() == 0) {
            child_part(0.001);
            CHECK(write(open("/dev/null", O_WRONLY), buffer, sizeof buffer) == sizeof buffer);
            _exit(i % 100);
        }
        if (i % 4 == 3)
            wait_for_all();
    }
}

static void idle_forks(void)
{
    touched(200 * MIB);
    for (int i = 0; i < 3; i++)
        if (fork() == 0)
            _exit(usleep(700000));
    wait_for_all();
}

/* The copies take RAM, though neither process's RSS changes. */
static void late_copy(void)
{
    char *block = touched(100 * MIB);
    if (fork() == 0) {
        usleep(700000);
        memset(block, 2, 100 * MIB);
        _exit(usleep(2000000) + block[MIB]);
    }
    wait_for_all();
}

static void vfork_child(void)
{
    touched(200 * MIB);
    if (vfork() == 0)          /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        _exit(usleep(700000)); /* NOLINT(clang-analyzer-unix.Vfork) */
    wait_for_all();
}

static void two_large(void)
{
    int filled[2];
    CHECK(pipe(filled) == 0);
    pid_t child = fork();
    touched(100 * MIB);
    char byte = 0;
    CHECK(child ? read(filled[0], &byte, 1) == 1 : write(filled[1], &byte, 1) == 1);
    usleep(1000000);
    wait_for_all();
}

static void spike(void)
{
    if (fork() == 0)
        munmap(touched(60 * MIB), 60 * MIB);
    wait_for_all();
}

static void *fork_from_thread(void *unused)
{
    if (fork() == 0) {
        prctl(PR_SET_NAME, "a) R (b\n c");
        if (fork() == 0)
            child_part(0.2);
        else
            child_part(0.1);
        _exit(7);
    }
    wait_for_all();
    return unused;
}

/* The grandchild outlives its parent, but not the program. */
static void orphan(void)
{
    pthread_t thread;
    int alive[2];
    char byte;
    CHECK(pipe(alive) == 0 && pthread_create(&thread, NULL, fork_from_thread, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0 && close(alive[1]) == 0);
    CHECK(read(alive[0], &byte, 1) == 0);
    usleep(100000);
}

static void killed_child(void)
{
    if (fork() == 0)
        raise(SIGKILL);
    wait_for_all();
}

/* Prints each signal that it gets, until SIGTERM. Real-time signals queue, so twice shows twice. */
static void listen(void)
{
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, SIGTSTP);
    sigprocmask(SIG_SETMASK, &set, NULL);
    printf("%d\n", getpid());
    for (int signal = 0; signal != SIGTERM; printf("%d\n", signal)) {
        fflush(stdout);
        sigwait(&set, &signal);
    }
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {{"many-children", many_children},
                                   {"idle-forks", idle_forks},
                                   {"late-copy", late_copy},
                                   {"vfork-child", vfork_child},
                                   {"two-large", two_large},
                                   {"spike", spike},
                                   {"orphan", orphan},
                                   {"killed-child", killed_child},
                                   {"listen", listen}};
    RUN_SCENE(argc, argv, scenes);
    return 0;
}
