/* The program of docs/timers.md. */
#include <assay.h>
#include <time.h>

static void work(int milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        ;
}

static void solve(void)
{
    ASSAY_SCOPE("solve");
    work(6);
}

static void step(void)
{
    ASSAY_SCOPE("step");
    work(2);
    solve();
}

int main(void)
{
    for (int i = 0; i < 4; i++)
        step();
    return 0;
}
