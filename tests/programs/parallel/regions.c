/* OpenMP regions with planted loads. */
#include "../run/planted.h"
#include <omp.h>

static double steps_a_second;

/* It reads no CPU clock, which on a busy machine would move samples to other places. */
#define DEFINE_WORK(name)                                                  \
    NAMED void name(double seconds)                                        \
    {                                                                      \
        for (long i = (long)(seconds * steps_a_second), x = 3; i > 0; i--) \
            __asm__ volatile("" : "=r"(x) : "0"(x * x));                   \
    }

DEFINE_WORK(uneven_part)
DEFINE_WORK(even_part)
DEFINE_WORK(serial_part)

static volatile long total;

/* Thread 0 works for 0.6 s and thread 1 for 0.2 s: an imbalance of 50%. */
NAMED void uneven_step(void)
{
#pragma omp parallel num_threads(2) /* line: uneven */
    {
        uneven_part(omp_get_thread_num() ? 0.02 : 0.06);
        total = 1;
    }
    total = 2;
}

NAMED void even_step(void)
{
#pragma omp parallel for num_threads(2) schedule(dynamic)
    for (int i = 0; i < 2; i++)
        even_part(0.02);
    total = 3;
}

static void loads(void)
{
    double start = thread_seconds();
    steps_a_second = 2e7;
    serial_part(1);
    steps_a_second /= thread_seconds() - start;
    for (int step = 0; step < 10; step++) {
        uneven_step();
        even_step();
        serial_part(0.02);
    }
}

/* Each kind of region is opened by another call, which must get all of its arguments. */
static void results(void)
{
    long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, sum = 0, cells[100];
    double half = 0.5;
#pragma omp parallel for num_threads(3) reduction(+ : sum) firstprivate(half)
    for (long i = 0; i < 100; i++)
        sum += i * (a + b + c + d + e + f + g + h) + (long)(2 * half);
#pragma omp parallel for num_threads(3) schedule(guided, 3)
    for (long i = 99; i >= 0; i--)
        cells[i] = i;
#pragma omp parallel for num_threads(2) schedule(runtime)
    for (long i = 0; i < 100; i += 7)
        cells[i] *= 2;
#pragma omp parallel sections num_threads(2)
    {
#pragma omp section
        a = 10;
#pragma omp section
        b = 20;
    }
#pragma omp parallel num_threads(2) reduction(task, + : c)
#pragma omp single
    for (int i = 0; i < 5; i++) {
#pragma omp task in_reduction(+ : c)
        c += i;
    }
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
#pragma omp atomic
    d++;
    for (int i = 0; i < 100; i++)
        sum += cells[i];
    printf("%ld %ld %ld %ld %ld\n", sum, a, b, c, d);
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {{"loads", loads}, {"results", results}};
    RUN_SCENE(argc, argv, scenes);
    return 0;
}
