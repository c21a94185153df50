/* Allocates before any constructor has run, and works in main, a TLS destructor or atexit. */
#include "awkward.h"
#include <malloc.h>
#include <pthread.h>

DEFINE_BURN(outside_burn)
DEFINE_ALLOC(outside_alloc)
extern void *early_blocks;
static char *first_text, *first_zeros;

static void allocate_first(void)
{
    first_text = strdup("first");
    first_zeros = calloc(100, 1);
}
__attribute__((section(".preinit_array"), used)) static void (*const first)(void) = allocate_first;

NAMED static void work(void)
{
    release(outside_alloc(2048));
    printf("ok %08x\n", outside_burn(200));
}

static void destroy_value(void *value)
{
    free(value);
    work();
}

static void *set_value(void *unused)
{
    pthread_key_t key;
    CHECK(pthread_key_create(&key, destroy_value) == 0 && pthread_setspecific(key, malloc(8)) == 0);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    CHECK(argc == 2 && early_blocks && first_zeros[99] == 0);
    CHECK(malloc_usable_size(first_zeros) >= 100);
    free(first_zeros);
    char *grown = realloc(first_text, 1 << 20);
    CHECK(grown && strcmp(grown, "first") == 0);
    free(grown);
    if (mode_is(argv, "atexit"))
        CHECK(atexit(work) == 0);
    else if (mode_is(argv, "tls-destructor"))
        CHECK(pthread_create(&thread, NULL, set_value, NULL) == 0 &&
              pthread_join(thread, NULL) == 0);
    else
        work();
    return 0;
}
