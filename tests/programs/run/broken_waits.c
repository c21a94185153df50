/*
 * broken_waits SCENE [CALL]: makes a sample meet each kind of wait, and prints the waits that then
 * end differently from the way that they do alone. CALL is the number of a system call that is
 * denied.
 *
 * A pipe brings the sample, just as a perf event does. It comes when a child is asleep in the wait.
 * Alone, nothing handles that signal, and the pipe sends none.
 */
#include "../awkward/signals.h"
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

enum {
    SAMPLE_SIGNAL = 33,
    HOUR = 3600
};

static struct {
    _Atomic int is_waiting, handled;
    struct timespec rest;
} * shared;
static int samples[2], silent[2], epoll, denied_call;
static sigset_t none;
static sem_t semaphore;
static char byte;
static struct epoll_event event;
static struct timespec hour = {HOUR, 0};

static long raw_pause(void)
{
    long result = SYS_pause;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    errno = (int)-result;
    return -1;
}

/* clang-format off */
#define WITH_MASK(X) \
    X(sigsuspend, sigsuspend(&none)) \
    X(ppoll, ppoll(NULL, 0, &hour, &none)) \
    X(pselect, pselect(0, NULL, NULL, NULL, &hour, &none)) \
    X(epoll_pwait, epoll_pwait(epoll, &event, 1, -1, &none)) \
    X(syscall_sigsuspend, syscall(SYS_rt_sigsuspend, &none, sizeof(long)))
#define NEVER_RESTARTED(X) \
    X(pause, pause()) \
    X(raw_pause, raw_pause()) \
    X(poll, poll(NULL, 0, -1)) \
    X(select, select(0, NULL, NULL, NULL, &(struct timeval){HOUR, 0})) \
    X(epoll_wait, epoll_wait(epoll, &event, 1, -1)) \
    X(nanosleep, nanosleep(&hour, &shared->rest)) \
    X(usleep, usleep(HOUR * 1000000u)) \
    X(sigtimedwait, sigtimedwait(&none, NULL, &hour)) \
    X(sem_timedwait, sem_timedwait(&semaphore, &(struct timespec){time(NULL) + HOUR, 0})) \
    X(syscall_nanosleep, syscall(SYS_nanosleep, &hour, NULL))
#define RESTARTED(X) \
    X(read, read(silent[0], &byte, 1)) \
    X(recv, recv(silent[0], &byte, 1, 0)) \
    X(open, open("fifo", O_RDONLY)) \
    X(flock, flock(open(".", O_RDONLY), LOCK_EX)) \
    X(sem_wait, sem_wait(&semaphore))

#define DEFINE(name, call) static long in_##name(void) { return call; }
WITH_MASK(DEFINE) NEVER_RESTARTED(DEFINE) RESTARTED(DEFINE)

typedef struct { const char *name; long (*call)(void); } Wait;
#define LIST(name, call) {#name, in_##name},
static const Wait with_mask[] = {WITH_MASK(LIST) {0}}, restarted[] = {RESTARTED(LIST) {0}},
                  never_restarted[] = {NEVER_RESTARTED(LIST) {0}},
                  sleeps[] = {{"nanosleep", in_nanosleep}, {0}},
                  all[] = {WITH_MASK(LIST) NEVER_RESTARTED(LIST) RESTARTED(LIST) {0}};
/* clang-format on */

static int has_agent(void)
{
    return getenv("ASSAY_AGENT") != NULL;
}

static void send_sample(void)
{
    CHECK(write(samples[1], "", 1) == 1);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    shared->handled++;
}

/* The sample comes as this handler returns. */
static void on_signal_with_sample(int number, siginfo_t *info, void *context)
{
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(long){1L << (SAMPLE_SIGNAL - 1)}, NULL,
                  sizeof(long)) == 0);
    send_sample();
    on_signal(number, info, context);
}

/* Of the child's first thread. */
static char state_of(pid_t child)
{
    char text[1024];
    sprintf(text, "/proc/%d/stat", child);
    int fd = open(text, O_RDONLY);
    ssize_t size = read(fd, text, sizeof text - 1);
    CHECK(size > 0 && close(fd) == 0);
    text[size] = '\0';
    return strrchr(text, ')')[2];
}

/* Waits until it has taken the signals that it can, and sleeps or has ended. True if it sleeps. */
static int settles_asleep(pid_t child)
{
    for (;; usleep(200)) {
        int was_waiting = shared->is_waiting;
        char state = state_of(child);
        if (state == 'Z' || (state == 'S' && was_waiting && shared->is_waiting))
            return state == 'S';
    }
}

/* Both are pending as the child goes on, and the sample is taken first. */
static void send_behind_sample(pid_t child)
{
    CHECK(kill(child, SIGSTOP) == 0 && waitpid(child, NULL, WUNTRACED) == child);
    send_sample();
    CHECK(kill(child, SIGUSR1) == 0 && kill(child, SIGCONT) == 0);
}

static void send_sample_alone(pid_t child)
{
    (void)child;
    send_sample();
}

static double seconds_left(void)
{
    return (double)shared->rest.tv_sec + (double)shared->rest.tv_nsec / 1e9;
}

/* The second shows whether the sleep went on with what was left of it, or began anew. */
static void send_two_samples(pid_t child)
{
    usleep(100000);
    send_sample();
    settles_asleep(child);
    double left = seconds_left();
    send_sample();
    settles_asleep(child);
    if (seconds_left() > left + 0.01)
        puts("the sleep began anew");
}

static void send_signal(pid_t child)
{
    CHECK(kill(child, SIGUSR1) == 0);
}

static void send_urgent(pid_t child)
{
    CHECK(kill(child, SIGURG) == 0);
}

static const struct Scene {
    const char *name;
    const Wait *waits;
    void (*disturb)(pid_t child);
    void (*handler)(int, siginfo_t *, void *);
    int flags, how, ends;
} scenes[] = {
    {"sample", all, send_sample_alone, on_signal, 0, SIG_UNBLOCK, 0},
    {"urgent", all, send_urgent, on_signal, 0, SIG_UNBLOCK, 0},
    {"ahead", all, send_behind_sample, on_signal, 0, SIG_UNBLOCK, 1},
    {"ahead-of-end", never_restarted, send_behind_sample, on_signal, 0, SIG_UNBLOCK, 1},
    {"ahead-of-blocked", with_mask, send_behind_sample, on_signal, 0, SIG_BLOCK, 1},
    {"ahead-of-restart", restarted, send_behind_sample, on_signal, SA_RESTART, SIG_UNBLOCK, 0},
    {"behind", all, send_signal, on_signal_with_sample, 0, SIG_UNBLOCK, 1},
    {"behind-on-stack", all, send_signal, on_signal_with_sample, SA_ONSTACK, SIG_UNBLOCK, 1},
    {"behind-one-shot", all, send_signal, on_signal_with_sample, SA_RESETHAND, SIG_UNBLOCK, 1},
    {"behind-one-shot-on-stack", all, send_signal, on_signal_with_sample, SA_RESETHAND | SA_ONSTACK,
     SIG_UNBLOCK, 1},
    {"twice", sleeps, send_two_samples, on_signal, 0, SIG_UNBLOCK, 0},
};

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void start_idle_thread(void)
{
    sigset_t every, before;
    pthread_t thread;
    sigfillset(&every);
    CHECK(pthread_sigmask(SIG_BLOCK, &every, &before) == 0);
    CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
    CHECK(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
}

static void deny(int number)
{
    struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

static void wait_in_child(const struct Scene *scene, const Wait *wait, int has_thread)
{
    struct sigaction action = {.sa_sigaction = scene->handler,
                               .sa_flags = SA_SIGINFO | scene->flags};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    change_mask(scene->how, SIGUSR1);
    if (has_thread)
        start_idle_thread();
    /* This moves the samples to their signal, as a thread does. */
    if (scene->disturb != send_urgent)
        signal(SIGURG, SIG_IGN);
    struct f_owner_ex owner = {F_OWNER_TID, getpid()};
    CHECK(fcntl(samples[0], F_SETOWN_EX, &owner) == 0);
    CHECK(fcntl(samples[0], F_SETSIG, SAMPLE_SIGNAL) == 0);
    CHECK(!has_agent() || fcntl(samples[0], F_SETFL, O_ASYNC) == 0);
    if (denied_call)
        deny(denied_call);
    shared->is_waiting = 1;
    long result = wait->call();
    shared->is_waiting = 0;
    _exit(result == -1 && errno == EINTR ? shared->handled : 99);
}

static void play(const struct Scene *scene, const Wait *wait, int has_thread)
{
    shared->is_waiting = shared->handled = 0;
    CHECK(pipe(samples) == 0);
    pid_t child = fork();
    if (child == 0)
        wait_in_child(scene, wait, has_thread);
    CHECK(settles_asleep(child));
    scene->disturb(child);
    int status, has_ended = !settles_asleep(child);
    /* Its other thread may outlast the first. */
    CHECK((has_ended || kill(child, SIGKILL) == 0) && waitpid(child, &status, 0) == child);
    if (has_ended != scene->ends || (has_ended && status != W_EXITCODE(1, 0)))
        printf("%s, %d threads: %s, %d handled\n", wait->name, 1 + has_thread,
               has_ended ? "ended" : "goes on", shared->handled);
    close(samples[0]);
    close(samples[1]);
}

/* With real samples: some ticks meet the thread on its way into the call. */
static void race(void)
{
    handle(SIGUSR1, on_signal, 0);
    change_mask(SIG_BLOCK, SIGUSR1);
    for (int i = 1; i <= 100000; i++) {
        CHECK(kill(getpid(), SIGUSR1) == 0);
        CHECK(sigsuspend(&none) == -1 && shared->handled == i);
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    epoll = epoll_create1(0);
    denied_call = argc == 3 ? atoi(argv[2]) : 0;
    CHECK(argc >= 2 && socketpair(AF_UNIX, SOCK_STREAM, 0, silent) == 0);
    CHECK(sem_init(&semaphore, 0, 0) == 0 && flock(open(".", O_RDONLY), LOCK_EX) == 0);
    CHECK(mkfifo("fifo", 0600) == 0 || errno == EEXIST);
    if (mode_is(argv, "race"))
        race();
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        for (const Wait *wait = scenes[i].waits; mode_is(argv, scenes[i].name) && wait->name;
             wait++)
            for (int has_thread = 0; has_thread < 2; has_thread++)
                play(&scenes[i], wait, has_thread);
    puts("done");
    return 0;
}
