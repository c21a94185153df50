/* Works in threads with the smallest stack allowed, and with most of that already used. */
#include "awkward.h"
#include <alloca.h>
#include <limits.h>
#include <pthread.h>

DEFINE_BURN(small_stack_burn)
DEFINE_ALLOC(small_stack_alloc)

static size_t room_left(void)
{
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &lowest, &size) == 0);
    CHECK(pthread_attr_destroy(&attributes) == 0);
    return (char *)__builtin_frame_address(0) - (char *)lowest;
}

NAMED static void leaving_only(size_t bytes, int blocks, double units)
{
    size_t room = room_left();
    CHECK(room > bytes);
    volatile char *used = alloca(room - bytes);
    used[0] = 1;
    small_stack_alloc(blocks);
    small_stack_burn(units);
    CHECK(used[0] == 1);
}

NAMED static void *work(void *unused)
{
    leaving_only(3072, 512, 0);
    leaving_only(768, 0, 50); /* too little for a signal frame */
    return unused;
}

int main(void)
{
    pthread_t threads[4];
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], &attributes, work, NULL) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    puts("ok");
    return 0;
}
