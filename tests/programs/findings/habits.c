/* habits SCENE: one bad habit in each scene, and its near miss. Work is measured in CPU time. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define MIB ((size_t)1 << 20)
#define FOR_SECONDS(seconds) for (double end = cpu_time() + (seconds); cpu_time() < end;)
#define COMPUTE(steps)                           \
    for (volatile int step = 0; step < (steps);) \
    (step = step + 1)

static void *volatile kept;

static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

APART void forces(double seconds)
{
    FOR_SECONDS(seconds) COMPUTE(100000); /* line: forces */
}

APART void neighbours(double seconds)
{
    FOR_SECONDS(seconds) COMPUTE(100000);
}

APART void read_mesh(double seconds)
{
    FOR_SECONDS(seconds) COMPUTE(100000); /* line: mesh */
}

APART void scratch(int steps_between)
{
    static void *blocks[5000];
    unsigned seed = 0;
    FOR_SECONDS(0.8)
    {
        for (int i = 0; i < 5000; i++)
            free(blocks[i]), blocks[i] = malloc(16 + seed++ * 7919 % 4000); /* line: scratch */
        COMPUTE(steps_between);
    }
}

APART void dump(FILE *file)
{
    char text[64];
    FOR_SECONDS(0.7)
    {
        for (int i = 0; i < 1000; i++) {
            if (file)
                fprintf(file, "%.17g\n", i / 7.0); /* line: dump */
            else
                snprintf(kept = text, sizeof text, "%.17g\n", i / 7.0);
        }
    }
}

APART void sweep(double first, double others)
{
#pragma omp parallel num_threads(2)
    forces(omp_get_thread_num() ? others : first);
}

APART void crowd(int threads)
{
#pragma omp parallel num_threads(threads)
    forces(0.6 / threads);
}

APART void keep_step(size_t bytes, int is_freed)
{
    char *block = kept = malloc(bytes); /* line: keep */
    memset(block, 1, bytes);
    if (is_freed)
        free(kept);
}

APART void steps(int is_freed)
{
    for (int i = 0; i < 60; i++) {
        keep_step(MIB, is_freed);
        usleep(20000);
    }
}

APART void follow_track(double length)
{
    for (double done = 0; !(done >= length);) {
        COMPUTE(10000);
        keep_step(MIB / 4, 0);
        forces(0.001);
        done += 1;
    }
}

APART void fill(size_t bytes)
{
    char *block = kept = malloc(bytes);
    for (size_t at = 0; at < bytes; at += MIB / 4) {
        memset(block + at, 1, MIB / 4);
        forces(0.001);
    }
}

APART void reserve(size_t bytes, size_t used)
{
    memset(kept = malloc(bytes), 1, used); /* line: reserve */
    usleep(300000);
}

int main(int argc, char **argv)
{
#define SCENE(name) if (argc > 1 && strcmp(argv[1], name) == 0)
    SCENE("hot") forces(0.6), neighbours(0.05);
    SCENE("spread") forces(0.2), neighbours(0.2), read_mesh(0.2);
    SCENE("scratch") scratch(0);
    SCENE("rare-scratch") scratch(20000000);
    SCENE("dump") dump(fopen("/dev/null", "w"));
    SCENE("format") dump(NULL);
    SCENE("uneven") sweep(0.7, 0.1);
    SCENE("even") sweep(0.3, 0.3);
    SCENE("serial") read_mesh(0.8), sweep(0.1, 0.1);
    SCENE("crowd") crowd(4);
    SCENE("alone") crowd(1);
    SCENE("hoard") steps(0);
    SCENE("tidy") steps(1);
    SCENE("endless") follow_track(3), follow_track(NAN);
    SCENE("many-tracks") for (;;) follow_track(3), neighbours(0.002);
    SCENE("fill") fill(400 * MIB);
    SCENE("reserve") reserve(1024 * MIB, 8 * MIB);
    SCENE("reserve-little") reserve(64 * MIB, 8 * MIB);
    SCENE("crash") keep_step(-1, 0);
    SCENE("fail") return 1;
    return 0;
}
