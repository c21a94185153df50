/* Runs sixteen busy threads on one core. */
#include "awkward.h"
#include <pthread.h>
#include <sched.h>

DEFINE_BURN(crowded_burn)
DEFINE_ALLOC(crowded_alloc)
enum {
    THREADS = 16
};
static pthread_barrier_t start;

NAMED static void *work(void *unused)
{
    pthread_barrier_wait(&start);
    crowded_alloc(2048 / THREADS);
    crowded_burn(250.0 / THREADS);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    CHECK(sched_setaffinity(0, sizeof cores, &cores) == 0);
    CHECK(pthread_barrier_init(&start, NULL, THREADS) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    puts("ok");
    return 0;
}
