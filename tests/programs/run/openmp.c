/* One thread works while the other spins in the runtime. */
#include "planted.h"
#include <omp.h>

DEFINE_SPIN(uneven_part)
static volatile int steps_done;

int main(void)
{
    for (int step = 0; step < 200; step++) {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == step % 2) {
            uneven_part(0.002);
            steps_done++;
        }
    }
    return 0;
}
