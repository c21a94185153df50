/* Programs with a past, for `assay run -p`. Each says "ready", and goes on at a byte on stdin. */
#include "planted.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>

DEFINE_SPIN(past_part)
DEFINE_SPIN(present_part)
DEFINE_SPIN(child_part)

static void write_bytes(size_t count)
{
    static char bytes[1000];
    int fd = open("/dev/null", O_WRONLY);
    for (; count; count -= sizeof bytes)
        CHECK(write(fd, bytes, sizeof bytes) == sizeof bytes);
    close(fd);
}

/* The child has a past too, which the kernel hands to the parent only after we are joined. */
static void family(void)
{
    int go[2], ready[2];
    char byte = 0;
    CHECK(pipe(go) == 0 && pipe(ready) == 0);
    pid_t child = fork();
    if (child == 0) {
        past_part(0.3);
        write_bytes(500000);
        CHECK(write(ready[1], &byte, 1) == 1 && read(go[0], &byte, 1) == 1);
        child_part(0.2);
        write_bytes(20000);
        _exit(7);
    }
    munmap(touched(100 * MIB), 100 * MIB);
    past_part(0.2);
    write_bytes(500000);
    CHECK(read(ready[0], &byte, 1) == 1);
    meet_test("ready");
    touched(20 * MIB);
    present_part(0.3);
    CHECK(write(go[1], &byte, 1) == 1 && waitpid(child, NULL, 0) == child);
    meet_test("done");
    exit(43);
}

static void on_signal(int signal)
{
    _exit(100 + signal);
}

/* Any signal ends it, and any stop, even by ptrace, makes epoll_wait fail. */
NAMED static void touchy(void)
{
    for (int signal = 1; signal < SIGRTMAX; signal++)
        sigaction(signal, &(struct sigaction){.sa_handler = on_signal}, NULL);
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    puts("ready");
    fflush(stdout);
    CHECK(epoll_wait(poller, &event, 1, -1) == 1);
}

static void *work(void *unused)
{
    meet_test("ready");
    present_part(0.2);
    meet_test("done");
    return unused;
}

static void headless(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    pthread_exit(NULL);
}

static void brief_children(void)
{
    meet_test("ready");
    for (int i = 0; i < 100; i++) {
        if (fork() == 0) {
            child_part(0.003);
            write_bytes(10000);
            _exit(0);
        }
        CHECK(wait(NULL) > 0);
    }
    meet_test("done");
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {{"family", family},
                                   {"touchy", touchy},
                                   {"headless", headless},
                                   {"brief-children", brief_children}};
    RUN_SCENE(argc, argv, scenes);
    return 0;
}
