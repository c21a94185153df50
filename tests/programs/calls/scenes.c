/* scenes NAME: planted numbers of calls, in awkward places. It is linked with library.c. */
#define _GNU_SOURCE
#include "planted.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void work(int times);

CALLED static void leaf(void)
{
    KEEP();
}

CALLED static void repeat(long times)
{
    while (times-- > 0)
        leaf();
}

CALLED static void *worker(void *times)
{
    repeat((long)times);
    work(100);
    return NULL;
}

static void start_four(long times)
{
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, worker, (void *)(times * (i + 1)));
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

static void threads(void)
{
    start_four(200000);
    start_four(1);
}

/* Past the number that have a record of their own. */
static void crowd(void)
{
    for (int i = 0; i < 4100; i++)
        start_four(0);
    start_four(500000);
}

static sem_t notified;

CALLED static void notify(union sigval unused)
{
    (void)unused;
    repeat(33);
    sem_post(&notified);
}

static void libc_thread(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notify};
    timer_t timer;
    sem_init(&notified, 0, 0);
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    while (sem_wait(&notified) != 0)
        continue;
}

static void forks(void)
{
    for (long times = 10; times <= 30; times += 10) {
        repeat(1);
        if (fork() == 0) {
            repeat(times);
            _exit(0);
        }
        wait(NULL);
    }
    if (syscall(SYS_fork) == 0) {
        repeat(1000);
        syscall(SYS_exit_group, 0);
    }
    wait(NULL);
}

static volatile sig_atomic_t handled, is_child, failures;

CALLED static void handler(int signal)
{
    (void)signal;
    repeat(1);
    handled++;
}

CALLED static void forking_handler(int signal)
{
    (void)signal;
    int status = 0;
    if (fork() == 0)
        is_child = 1;
    else
        wait(&status);
    failures += status != 0;
    handled++;
}

/* Prints how often the two were called. */
static void interrupt(void (*action)(int), int times)
{
    signal(SIGALRM, action);
    long rounds = 0;
    for (int sent = 0; sent < times && !is_child; sent++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
        for (; handled == sent; rounds++)
            repeat(100);
    }
    if (is_child)
        _exit(0);
    printf("%ld %d %d\n", rounds, handled, failures);
}

static void signals(void)
{
    interrupt(handler, 300);
}

static void forks_in_handler(void)
{
    /* So that the counts lie beyond what a child maps anew. */
    for (int i = 0; i < 1000; i++)
        start_four(0);
    interrupt(forking_handler, 60);
}

static void killed(void)
{
    repeat(12345);
    raise(SIGKILL);
}

static void idle(void)
{
    repeat(12345);
    pause();
}

CALLED static void *use_plugin(const char *path, int mode, int times)
{
    void *plugin = dlopen(path, RTLD_NOW | mode);
    void *function = dlsym(plugin, "work");
    ((void (*)(int))function)(times);
    dlclose(plugin);
    return function;
}

static void plugins(void)
{
    for (int i = 0; i < 3; i++) {
        void *first = use_plugin("./first.so", 0, 10);
        puts(use_plugin("./other.so", 0, 200) == first ? "same place" : "moved");
    }
    use_plugin("./first.so", RTLD_DEEPBIND, 1000);
}

#define TEN(action) action, action, action, action, action, action, action, action, action, action

CALLED static void many_sites(void)
{
    for (int i = 0; i < 3; i++)
        TEN(TEN(TEN(leaf())));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"threads", threads},       {"crowd", crowd},     {"libc-thread", libc_thread},
        {"forks", forks},           {"signals", signals}, {"forks-in-handler", forks_in_handler},
        {"killed", killed},         {"idle", idle},       {"plugins", plugins},
        {"many-sites", many_sites},
    };
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    return 0;
}
