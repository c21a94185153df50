/* Loads dozens of libraries with TLS while a thread runs, so that the loader has to grow that
 * thread's TLS table, with malloc, from inside __tls_get_addr. */
#include "awkward.h"
#include <dlfcn.h>
#include <pthread.h>

DEFINE_BURN(tls_burn)
DEFINE_ALLOC(tls_alloc)
enum {
    LIBRARIES = 64
};
static int (*count_call[LIBRARIES])(void);
static pthread_barrier_t loaded;

NAMED static void *work(void *unused)
{
    for (int i = 0; i < LIBRARIES; i++) {
        pthread_barrier_wait(&loaded);
        tls_alloc(32);
        tls_burn(3);
        for (int j = 0; j <= i; j++)
            CHECK(count_call[j]() == i - j + 1);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_barrier_init(&loaded, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    for (int i = 0; i < LIBRARIES; i++) {
        char path[32];
        snprintf(path, sizeof path, "$ORIGIN/tls/%d.so", i);
        void *library = dlopen(path, RTLD_NOW);
        CHECK(library);
        count_call[i] = (int (*)(void))dlsym(library, "count_call");
        CHECK(count_call[i] && count_call[i]() == 1);
        pthread_barrier_wait(&loaded);
    }
    CHECK(pthread_join(thread, NULL) == 0);
    puts("ok");
    return 0;
}
