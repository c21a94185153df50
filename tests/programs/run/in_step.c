/*
 * Work that the scheduler keeps in step with the kernel's tick. Two threads share one core, and
 * each spins when it has done its turn, until a tick takes the core from it. So ticks meet nothing
 * but the spinning. Prints the CPU seconds of take_turn, wait_for_turn and long_calls.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define THREAD_SECONDS 0.6

static _Atomic int turn;
static _Atomic int is_over;
static double worked[2], waited[2], tick;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

__attribute__((noinline)) static void take_turn(void)
{
    for (double end = cpu_seconds() + tick / 2; cpu_seconds() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

__attribute__((noinline)) static void wait_for_turn(long self)
{
    while (turn != self && !is_over)
        continue;
}

__attribute__((noinline)) static void long_calls(void)
{
    static char buffer[1 << 20];
    int fd = open("/dev/urandom", O_RDONLY);
    for (double end = cpu_seconds() + 0.2; cpu_seconds() < end;)
        if (read(fd, buffer, sizeof buffer) < 0)
            break;
}

static void *play(void *argument)
{
    long self = (long)argument;
    while (!is_over) {
        double start = cpu_seconds();
        wait_for_turn(self);
        double middle = cpu_seconds();
        take_turn();
        double end = cpu_seconds();
        waited[self] += middle - start;
        worked[self] += end - middle;
        turn = !self;
        if (end > THREAD_SECONDS)
            is_over = 1;
    }
    return NULL;
}

int main(void)
{
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    tick = resolution.tv_nsec / 1e9;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_t other;
    pthread_create(&other, NULL, play, (void *)1);
    play(0);
    pthread_join(other, NULL);
    double start = cpu_seconds();
    long_calls();
    printf("%f %f %f\n", worked[0] + worked[1], waited[0] + waited[1], cpu_seconds() - start);
    return 0;
}
