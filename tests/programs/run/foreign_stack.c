/* Works at the bottom of a deep coroutine, whose stack a sampler must read through the kernel. */
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define STACK_SIZE (8 << 20)

__attribute__((noinline)) static long descend(int depth)
{
    volatile long frame[256] = {0};
    if (depth)
        return descend(depth - 1) + frame[0];
    for (long i = 0; i < 100000000; i++)
        frame[0]++;
    return frame[0];
}

static void work(void)
{
    printf("%ld\n", descend(3000));
}

int main(void)
{
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    inner.uc_link = &outer;
    makecontext(&inner, work, 0);
    return swapcontext(&outer, &inner);
}
