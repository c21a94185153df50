/* own_filter SCENE [CALL...]: installs a seccomp filter that kills, then computes and allocates. */
#include "../awkward/awkward.h"
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

DEFINE_BURN(filtered_burn)
DEFINE_ALLOC(filtered_alloc)

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ON(number, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), ANSWER(action)
#define PROGRAM(code) (&(struct sock_fprog){sizeof(code) / sizeof *(code), code})
#define BASICS LOAD(nr), ON(SYS_write, ALLOW), ON(SYS_brk, ALLOW), ON(SYS_exit_group, ALLOW)

static struct sock_filter bare[] = {BASICS, ANSWER(KILL_PROCESS)};
static struct sock_filter trapping[] = {BASICS, ON(SYS_rt_sigreturn, ALLOW), ANSWER(TRAP)};
/* Lets through what a sample cannot do without, and of the clocks only that of the thread. */
static struct sock_filter sampled[] = {BASICS,
                                       ON(SYS_rt_sigreturn, ALLOW),
                                       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
                                       ANSWER(KILL_PROCESS),
                                       LOAD(args[0]),
                                       BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xff),
                                       ON(CLOCK_THREAD_CPUTIME_ID, ALLOW),
                                       ON(CLOCK_MONOTONIC, ALLOW),
                                       ANSWER(KILL_PROCESS)};
static struct sock_filter no_sockets[] = {LOAD(nr), ON(SYS_socket, KILL_PROCESS), ANSWER(ALLOW)};
static struct sock_filter no_reboot[] = {LOAD(nr), ON(SYS_reboot, KILL_PROCESS), ANSWER(ALLOW)};
static struct sock_filter no_local_sockets[] = {
    LOAD(nr),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 1, 0),
    ANSWER(ALLOW),
    LOAD(args[0]),
    ON(AF_UNIX, KILL_PROCESS),
    ANSWER(ALLOW)};
static struct sock_filter only_local_sockets[] = {
    LOAD(nr),           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 1, 0),
    ANSWER(ALLOW),      LOAD(args[0]),
    ON(AF_UNIX, ALLOW), ANSWER(KILL_PROCESS)};

static atomic_int other_tid, has_burnt;
static int gate[2];

static void *burn_under_filter(void *unused)
{
    char byte;
    other_tid = (int)syscall(SYS_gettid);
    CHECK(read(gate[0], &byte, 1) == 1);
    filtered_burn(40);
    for (has_burnt = 1;;)
        ;
    return unused;
}

static int is_asleep(int tid)
{
    char text[1024] = "", path[64];
    sprintf(path, "/proc/self/task/%d/stat", tid);
    int fd = open(path, O_RDONLY);
    CHECK(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return strstr(text, ") S ") != NULL;
}

static void filter_all_threads(void)
{
    pthread_t thread;
    CHECK(pipe(gate) == 0 && pthread_create(&thread, NULL, burn_under_filter, NULL) == 0);
    while (!other_tid || !is_asleep(other_tid))
        usleep(1000);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, PROGRAM(bare)) ==
          0);
    CHECK(write(gate[1], "", 1) == 1);
    while (!has_burnt)
        ;
}

static void install(struct sock_fprog *program)
{
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) == 0);
}

/* Each word is the number of a call that kills. */
static void forbid(char **words)
{
    struct sock_filter code[64] = {LOAD(nr)};
    unsigned short length = 1;
    for (; *words; words++) {
        code[length++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, atoi(*words), 0, 1);
        code[length++] = (struct sock_filter)ANSWER(KILL_PROCESS);
    }
    code[length++] = (struct sock_filter)ANSWER(ALLOW);
    install(&(struct sock_fprog){length, code});
}

static void become_self(char **argv)
{
    CHECK(execl(argv[0], argv[0], "inherited", NULL) == 0);
}

/* A thread that keeps leaving its core would get a perf event, by way of a helper thread. */
static void *work_in_bursts(void *unused)
{
    for (int i = 0; i < 80; i++) {
        filtered_burn(1);
        usleep(2000);
    }
    return unused;
}

static void *forbid_and_work(void *words)
{
    forbid(words);
    return work_in_bursts(NULL);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    free(filtered_alloc(1));
    if (mode_is(argv, "bare")) {
        install(PROGRAM(bare));
    } else if (mode_is(argv, "trapping")) {
        CHECK(syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(trapping)) == 0);
    } else if (mode_is(argv, "threads")) {
        filter_all_threads();
    } else if (mode_is(argv, "sampled")) {
        install(PROGRAM(sampled));
    } else if (mode_is(argv, "refused")) {
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) == -1 && errno == EFAULT);
        CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 1 << 30, PROGRAM(bare)) == -1 &&
              errno == EINVAL);
    } else if (mode_is(argv, "exec") || mode_is(argv, "harmless-exec")) {
        install(mode_is(argv, "exec") ? PROGRAM(no_sockets) : PROGRAM(no_reboot));
        become_self(argv);
    } else if (mode_is(argv, "no-local-sockets") || mode_is(argv, "only-local-sockets")) {
        install(argv[1][0] == 'n' ? PROGRAM(no_local_sockets) : PROGRAM(only_local_sockets));
        become_self(argv);
    } else if (mode_is(argv, "without")) {
        forbid(argv + 2);
    } else if (mode_is(argv, "large-without")) {
        forbid(argv + 2);
        void *volatile large = malloc(1 << 20);
        free(large);
    } else if (mode_is(argv, "exec-without")) {
        forbid(argv + 2);
        become_self(argv);
    } else if (mode_is(argv, "bursts-without")) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, forbid_and_work, argv + 2) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    filtered_burn(40);
    filtered_alloc(1024);
    CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
    return 0;
}
