/* Threads that are blocked for a known time, or for ever. */
#include "../run/planted.h"
#include <alloca.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int channel[2];
static volatile int after_call;

NAMED void nap(long milliseconds)
{
    CHECK(nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL) ==
          0);
}

NAMED void *wait_for_lock(void *unused)
{
    CHECK(pthread_mutex_lock(&lock) == 0); /* line: lock */
    pthread_mutex_unlock(&lock);
    return unused;
}

NAMED void *wait_for_input(void *unused)
{
    char byte;
    CHECK(read(channel[0], &byte, 1) == 1); /* line: input */
    return unused;
}

static pthread_t start(void *(*routine)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, NULL) == 0);
    return thread;
}

/* The lock is held for 0.5 s, and the input comes after 1 s. */
static void timed(void)
{
    CHECK(pipe(channel) == 0 && pthread_mutex_lock(&lock) == 0);
    pthread_t locker = start(wait_for_lock), reader = start(wait_for_input);
    nap(500);
    pthread_mutex_unlock(&lock);
    nap(500);
    CHECK(write(channel[1], "", 1) == 1);
    pthread_join(locker, NULL);
    pthread_join(reader, NULL);
}

NAMED void short_nap(void)
{
    nap(1);
    after_call++;
}

NAMED void long_nap(void)
{
    nap(4);
    after_call++;
}

/* Naps that are shorter than the time between looks, with work between them. It says their times.
 */
static void naps(void)
{
    double slept[2] = {0};
    for (int i = 0; i < 800; i++) {
        struct timespec from, to;
        clock_gettime(CLOCK_MONOTONIC, &from);
        (i % 2 ? long_nap : short_nap)();
        clock_gettime(CLOCK_MONOTONIC, &to);
        slept[i % 2] +=
            (double)(to.tv_sec - from.tv_sec) + (double)(to.tv_nsec - from.tv_nsec) * 1e-9;
        spin(0.001);
    }
    printf("%f %f\n", slept[0], slept[1]);
}

/* Its frame has a size that only its frame pointer tells. */
NAMED void nap_in_large_frame(size_t size)
{
    volatile char *room = alloca(size);
    room[0] = 1;
    nap(300);
    room[size - 1] = 1;
}

static void large_frame(void)
{
    nap_in_large_frame(5000 + after_call);
    after_call++;
}

NAMED void *keep_busy(void *unused)
{
    for (;;)
        after_call++; /* line: busy */
    return unused;
}

/* Any stop would make this call fail. */
NAMED void *keep_polling(void *unused)
{
    int poller = epoll_create1(0);
    for (struct epoll_event event;;)
        CHECK(epoll_wait(poller, &event, 1, 1) == 0);
    return unused;
}

#define LARGE_WRITE (4 << 20)

/* A stop would cut this call short. */
NAMED void *keep_writing(void *pipe_ends)
{
    for (const char *block = touched(LARGE_WRITE);;)
        CHECK(write(((int *)pipe_ends)[1], block, LARGE_WRITE) == LARGE_WRITE);
    return NULL;
}

static void stream(void)
{
    pthread_t writer;
    CHECK(pipe(channel) == 0 && pthread_create(&writer, NULL, keep_writing, channel) == 0);
    puts("ready");
    fflush(stdout);
    for (char *block = touched(LARGE_WRITE);;)
        CHECK(read(channel[0], block, LARGE_WRITE) > 0);
}

static void hang(void)
{
    CHECK(pipe(channel) == 0 && pthread_mutex_lock(&lock) == 0);
    for (int i = 0; i < 3; i++)
        start(wait_for_lock);
    start(wait_for_input);
    start(keep_busy);
    start(keep_polling);
    meet_test("ready");
    puts("done");
}

NAMED void clean_up(int signal)
{
    sleep(2);
    _exit(signal);
}

static void hang_then_clean_up(void)
{
    CHECK(pipe(channel) == 0);
    signal(SIGTERM, clean_up);
    puts("ready");
    fflush(stdout);
    wait_for_input(NULL);
}

static void stubborn(void)
{
    signal(SIGTERM, SIG_IGN);
    CHECK(fork() >= 0);
    printf("%d\n", getpid());
    fflush(stdout);
    keep_busy(NULL);
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"timed", timed},      {"naps", naps},     {"large_frame", large_frame},
        {"hang", hang},        {"stream", stream}, {"clean_up", hang_then_clean_up},
        {"stubborn", stubborn}};
    RUN_SCENE(argc, argv, scenes);
    return 0;
}
