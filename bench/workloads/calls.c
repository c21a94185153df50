/* calls THREADS: little but calls, from 64 places. The work is the same for any number of threads.
 */
#include <pthread.h>
#include <stdlib.h>

#define ROUNDS 1000000
#define MOST_THREADS 64
#define EIGHT(action) action, action, action, action, action, action, action, action

__attribute__((noinline)) static void leaf(void)
{
    __asm__ volatile("");
}

static void *work(void *rounds)
{
    for (long i = 0; i < (long)rounds; i++)
        EIGHT(EIGHT(leaf()));
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    pthread_t threads[MOST_THREADS];
    if (count < 1 || count > MOST_THREADS)
        return 2;
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, (void *)(ROUNDS / count));
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
