/* Work of a known size. */
#pragma once

#include "../awkward/awkward.h"
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>

#define MIB ((size_t)1 << 20)

static inline double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/*
 * Uses that much of the thread's CPU time on any machine. It reads the clock only a few times: each
 * reading lets the scheduler switch threads between ticks, which hides a thread from the timer.
 */
__attribute__((always_inline)) static inline void spin(double seconds)
{
    double start = thread_seconds(), done = 0, step = 20000, used;
    do {
        for (volatile long i = (long)step; i > 0; i--)
            continue;
        done += step;
        used = thread_seconds() - start;
        step = 20000 + (seconds - used) / 3 * done / used;
        step = step < 4 * done ? step : 4 * done;
    } while (used < seconds);
}

#define DEFINE_SPIN(name)           \
    NAMED void name(double seconds) \
    {                               \
        spin(seconds);              \
    }

static inline char *touched(size_t size)
{
    char *block =
        (char *)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(block != MAP_FAILED);
    return (char *)memset(block, 1, size);
}

/* Prints a line, and waits for the test's answer or for the end of stdin. */
static inline void meet_test(const char *line)
{
    char answer;
    puts(line);
    fflush(stdout);
    CHECK(read(STDIN_FILENO, &answer, 1) >= 0);
}

typedef struct {
    const char *name;
    void (*run)(void);
} Scene;

#define RUN_SCENE(argc, argv, scenes)                           \
    do {                                                        \
        size_t scene = 0;                                       \
        CHECK((argc) > 1);                                      \
        while (strcmp((argv)[1], (scenes)[scene].name) != 0)    \
            CHECK(++scene < sizeof(scenes) / sizeof *(scenes)); \
        (scenes)[scene].run();                                  \
    } while (0)
