/* Checks errno and the floating-point state across samples and allocations. With traps on, as
 * under gfortran's -ffpe-trap, one inexact operation in a hook kills it. */
#include "awkward.h"
#include <fenv.h>
#include <pthread.h>

DEFINE_BURN(state_burn)
DEFINE_ALLOC(state_alloc)

NAMED static void *work(void *unused)
{
    int flags = fetestexcept(FE_ALL_EXCEPT), traps = fegetexcept();
    for (int i = 0; i < 64; i++) {
        errno = 1000 + i;
        release(state_alloc(16));
        state_burn(1);
        CHECK(errno == 1000 + i && fegetround() == FE_UPWARD);
        CHECK(fetestexcept(FE_ALL_EXCEPT) == flags && fegetexcept() == traps);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    CHECK(errno == 0 && argc == 2 && fetestexcept(FE_ALL_EXCEPT) == 0);
    CHECK(fesetround(FE_UPWARD) == 0);
    if (mode_is(argv, "traps"))
        CHECK(feenableexcept(FE_ALL_EXCEPT) == 0);
    else
        CHECK(feraiseexcept(FE_DIVBYZERO) == 0);
    work(NULL);
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        work(NULL);
        exit(0);
    }
    CHECK(exit_code(pid) == 0);
    printf("ok %x\n", fetestexcept(FE_ALL_EXCEPT));
    return 0;
}
