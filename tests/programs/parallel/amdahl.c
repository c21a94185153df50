/* A serial part, and then a loop that any number of threads up to three can share. */
#include <time.h>

static void work(long ms)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < ms);
}

int main(void)
{
    work(50);
#pragma omp parallel for schedule(static)
    for (int i = 0; i < 3; i++)
        work(80);
}
