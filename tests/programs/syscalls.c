/* Makes system calls whose numbers, arguments and outcomes are known. The argument picks a scene.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d\n", __LINE__), exit(1)))

__attribute__((noinline)) static void write_blocks(int fd)
{
    static char block[1000] = "a \"line\"\n\033[31m and more than fits in the limit";
    for (int i = 0; i < 30; i++)
        CHECK(write(fd, block, sizeof block) == sizeof block); /* line: write */
}

__attribute__((noinline)) static void seek_missing(void)
{
    for (int i = 0; i < 7; i++)
        CHECK(open("missing", O_RDONLY | O_CLOEXEC) < 0);
}

static void files(void)
{
    int fd = open("data", O_RDWR | O_CREAT | O_TRUNC, 0640), copy = creat("copy", 0600), pair[2];
    write_blocks(fd);
    seek_missing();
    char start[6];
    CHECK(pread(fd, start, sizeof start, 0) == sizeof start);
    CHECK(sendfile(copy, fd, &(off_t){0}, 500) == 500);
    CHECK(writev(copy, (struct iovec[]){{"one", 3}, {"two", 3}}, 2) == 6);
    CHECK(syscall(SYS_write, fd, 8, 1) < 0 && syscall(SYS_chdir, 8) < 0 && syscall(1000) < 0);
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    struct sockaddr_un address = {AF_UNIX, "no-socket"};
    CHECK(connect(pair[0], (struct sockaddr *)&address, sizeof address) < 0);
    CHECK(munmap(mmap(NULL, 12288, PROT_READ, MAP_PRIVATE, fd, 0), 12288) == 0);
    nanosleep(&(struct timespec){0, 50000000}, NULL);
}

static void *ask_often(void *count)
{
    for (long i = 0; i < (long)count; i++)
        getppid();
    return NULL;
}

/* Nothing here depends on which thread is first. */
static void family(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, ask_often, (void *)40) == 0 &&
          pthread_join(thread, NULL) == 0);
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (!child) {
            ask_often((void *)5);
            execl("/bin/true", "true", NULL);
        }
        CHECK(waitpid(child, NULL, 0) == child);
    }
    signal(SIGSEGV, SIG_IGN);
    signal(SIGFPE, _Exit);
    sigprocmask(SIG_BLOCK, &(sigset_t){0}, NULL);
}

static void *become_echo(void *unused)
{
    execl("/bin/echo", "echo", "from a worker", NULL);
    return unused;
}

static void stop_and_continue(void)
{
    int status;
    pid_t child = fork();
    if (!child) {
        raise(SIGSTOP);
        pause();
    }
    CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    usleep(50000);
    CHECK(waitpid(child, &status, WNOHANG | WCONTINUED) == 0);
    CHECK(kill(child, SIGCONT) == 0);
    CHECK(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    kill(child, SIGTERM);
    siginfo_t info;
    do
        CHECK(sigwaitinfo(&set, &info) == SIGCHLD);
    while (info.si_code != CLD_KILLED && waitpid(child, NULL, WNOHANG) == 0);
}

/* Neither a sample nor a child's end may break into a wait. */
static void wait_undisturbed(void)
{
    int poller = epoll_create1(0);
    struct epoll_event event;
    if (!fork())
        _exit(usleep(30000));
    CHECK(epoll_wait(poller, &event, 1, 100) == 0);
    for (int round = 0; round < 150; round++) {
        for (int i = 0; i < 20; i++)
            CHECK(epoll_wait(poller, &event, 1, 0) == 0);
        CHECK(nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
        for (volatile int i = 0; i < 200000; i++)
            continue;
    }
}

/* Until its input ends. */
static void serve(void)
{
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, 0, &event) == 0);
    char byte = '!';
    do
        CHECK(write(1, &byte, 1) == 1 && epoll_wait(poller, &event, 1, -1) == 1);
    while (read(0, &byte, 1) == 1);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    pthread_t thread;
    if (!strcmp(scene, "files"))
        files();
    else if (!strcmp(scene, "family"))
        family();
    else if (!strcmp(scene, "worker-exec") && pthread_create(&thread, NULL, become_echo, NULL) == 0)
        pause();
    else if (!strcmp(scene, "stop"))
        stop_and_continue();
    else if (!strcmp(scene, "wait"))
        wait_undisturbed();
    else if (!strcmp(scene, "serve"))
        serve();
    else if (!strcmp(scene, "flood"))
        ask_often((void *)102000);
    else if (!strcmp(scene, "crash"))
        *(volatile int *)8 = 0; /* line: crash */
    return 0;
}
