/* Threads pass blocks to each other through one arena, so that a freed address is soon another
 * thread's. Each block also goes through a realloc that fails and one that moves it. */
#include "awkward.h"
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

DEFINE_BURN(handover_burn)
enum {
    SIZE = 32 << 10
};
static volatile size_t huge = SIZE_MAX / 2;
static char *_Atomic mailbox;

NAMED char *handover_alloc(void)
{
    char *block = malloc(SIZE);
    CHECK(block);
    block[0] = block[SIZE - 1] = 'k';
    return block;
}

NAMED static void *work(void *unused)
{
    for (int i = 0; i < 2000; i++) {
        char *block = atomic_exchange(&mailbox, handover_alloc());
        handover_burn(0.02);
        if (!block)
            continue;
        errno = 0;
        CHECK(realloc(block, huge) == NULL && errno == ENOMEM);
        char *grown = realloc(block, 2 * SIZE);
        CHECK(grown && grown[0] == 'k' && grown[SIZE - 1] == 'k');
        free(grown);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[4];
    CHECK(mallopt(M_ARENA_MAX, 1) == 1);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    free(mailbox);
    puts("ok");
    return 0;
}
