/* Works in C11 threads, which the C library starts without a call to pthread_create. */
#include "awkward.h"
#include <threads.h>

DEFINE_BURN(c11_burn)
DEFINE_ALLOC(c11_alloc)

NAMED static int work(void *argument)
{
    int result = *(int *)argument;
    c11_alloc(1024);
    c11_burn(100);
    if (result < 0)
        thrd_exit(result);
    return result;
}

int main(void)
{
    int wanted[] = {7, -7}, result;
    thrd_t threads[2];
    for (int i = 0; i < 2; i++)
        CHECK(thrd_create(&threads[i], work, &wanted[i]) == thrd_success);
    for (int i = 0; i < 2; i++)
        CHECK(thrd_join(threads[i], &result) == thrd_success && result == wanted[i]);
    puts("ok");
    return 0;
}
