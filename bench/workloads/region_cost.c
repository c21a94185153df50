/*
 * Usage: region_cost THREADS SIBLINGS. Prints the nanoseconds of one region, of two bare readings
 * of the same clock, and of a region with a name that is made at run time. They take turns of about
 * a millisecond, and each figure is the median of its turns on the first thread.
 */
#include <assay.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TURNS 101
#define A_TURN 16000

#define REGION(name)       \
    {                      \
        ASSAY_SCOPE(name); \
    }
/* clang-format off */
#define FIVE(x) REGION(x "0") REGION(x "1") REGION(x "2") REGION(x "3") REGION(x "4")
#define EIGHT FIVE("a") REGION("b") REGION("c") REGION("d")
#define TIMES_5(make, x) make(x "0") make(x "1") make(x "2") make(x "3") make(x "4")
#define TWENTY_FIVE(x) TIMES_5(FIVE, x)
#define EIGHTH(x) TWENTY_FIVE(x "0") TWENTY_FIVE(x "1") TWENTY_FIVE(x "2") TWENTY_FIVE(x "3") TWENTY_FIVE(x "4")
/* clang-format on */

static int siblings, has_counter;

static void regions(void)
{
    for (int i = 0; siblings == 8 && i < A_TURN / 8; i++) {
        EIGHT
    }
    for (int i = 0; siblings == 1000 && i < A_TURN / 1000; i++) {
        EIGHTH("0")
        EIGHTH("1") EIGHTH("2") EIGHTH("3") EIGHTH("4") EIGHTH("5") EIGHTH("6") EIGHTH("7")
    }
}

static void readings(void)
{
    struct timespec now;
    for (int i = 0; has_counter && i < 2 * A_TURN; i++)
        __asm__ volatile("" : : "r"(__builtin_ia32_rdtsc()));
    for (int i = 0; !has_counter && i < 2 * A_TURN; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static void named_regions(void)
{
    char name[] = "name 0";
    for (int i = 0; i < A_TURN; i += 8) {
        for (int last = '0'; last < '8'; last++) {
            name[5] = (char)last;
            assay_begin(name);
            assay_end(name);
        }
    }
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    char clock[16] = "";
    FILE *source = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "r");
    has_counter = source && fgets(clock, sizeof clock, source) && strcmp(clock, "tsc\n") == 0;
    siblings = argc == 3 ? atoi(argv[2]) : 0;
    if (siblings != 8 && siblings != 1000)
        return 2;

    static double times[3][TURNS];
    void (*const parts[])(void) = {regions, readings, named_regions};
    ASSAY_SCOPE("all");
#pragma omp parallel num_threads(atoi(argv[1]))
    for (int turn = 0; turn < 3 * TURNS; turn++) {
#pragma omp barrier
        double start = omp_get_wtime();
        parts[turn % 3]();
        if (omp_get_thread_num() == 0)
            times[turn % 3][turn / 3] = (omp_get_wtime() - start) * 1e9 / A_TURN;
    }
    for (int part = 0; part < 3; part++) {
        qsort(times[part], TURNS, sizeof **times, rising);
        printf("%f\n", times[part][TURNS / 2]);
    }
    return 0;
}
