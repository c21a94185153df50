/* Works in a coroutine, on a small stack between two unreadable pages, and yields often. */
#include "awkward.h"
#include <sys/mman.h>
#include <ucontext.h>

DEFINE_BURN(coroutine_burn)
DEFINE_ALLOC(coroutine_alloc)
enum {
    PAGE = 4096,
    STACK = 8 * PAGE,
    TURNS = 2048
};
static ucontext_t scheduler, coroutine;
static unsigned sum;

static void run_coroutine(void)
{
    for (int i = 0; i < TURNS; i++) {
        coroutine_alloc(1);
        sum += coroutine_burn(0.1);
        CHECK(swapcontext(&coroutine, &scheduler) == 0);
    }
}

int main(void)
{
    char *area = mmap(NULL, STACK + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + PAGE, STACK, PROT_READ | PROT_WRITE) == 0);
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = area + PAGE, .ss_size = STACK};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, run_coroutine, 0);
    for (int i = 0; i <= TURNS; i++)
        CHECK(swapcontext(&scheduler, &coroutine) == 0);
    printf("ok %08x\n", sum);
    return 0;
}
