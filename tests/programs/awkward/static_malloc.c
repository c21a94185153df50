/* Defines malloc itself. That wins over a preloaded one, and serves the C library too. */
#include "awkward.h"
#include <pthread.h>
#include <stdatomic.h>

DEFINE_BURN(own_malloc_burn)
DEFINE_ALLOC(own_malloc_alloc)
enum {
    HEADER = 16
};
static _Alignas(HEADER) char pool[32 << 20];
static atomic_size_t used;

static int is_ours(const char *block)
{
    return block >= pool && block < pool + sizeof pool;
}

void *malloc(size_t size)
{
    size_t length = HEADER + (size + HEADER - 1) / HEADER * HEADER;
    size_t start = atomic_fetch_add(&used, length);
    CHECK(start + length <= sizeof pool);
    memcpy(pool + start, &size, sizeof size);
    return pool + start + HEADER;
}

void free(void *block)
{
    CHECK(!block || is_ours(block));
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size); /* the pool is never reused, so it is still zero */
}

void *realloc(void *block, size_t size)
{
    size_t old_size = 0;
    if (!block)
        return malloc(size);
    CHECK(is_ours(block));
    memcpy(&old_size, (char *)block - HEADER, sizeof old_size);
    return memcpy(malloc(size), block, old_size < size ? old_size : size);
}

NAMED static void *work(void *unused)
{
    CHECK(is_ours(strdup("from the C library")) && is_ours(reallocarray(NULL, 4, 4)));
    release(own_malloc_alloc(2048));
    printf("ok %08x\n", own_malloc_burn(200));
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    return 0;
}
