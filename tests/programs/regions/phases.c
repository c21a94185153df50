/* Computes in a region, and in one inside it, after a memory mark. */
#include <assay.h>
#include <time.h>

static void compute(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        continue;
}

int main(void)
{
    assay_mark("ready");
    ASSAY_SCOPE("step");
    compute();
    for (int i = 0; i < 2; i++) {
        ASSAY_SCOPE("solve");
        compute();
    }
    return 0;
}
