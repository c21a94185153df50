/* Calls in OpenMP regions, and in regions of libassay. */
#include "planted.h"

#include <assay.h>

CALLED static void leaf(void)
{
    KEEP();
}

CALLED static void step(int times)
{
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < times; i++)
        leaf();
}

int main(void)
{
    step(30);
    assay_begin("solve");
    step(600);
    assay_end("solve");
    step(3);
    return 0;
}
