/* A correct OpenMP program, whose threads meet only in the runtime's barriers and locks. */
#include <stdio.h>

int main(void)
{
    static double values[64];
    double sum = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp for
        for (int i = 0; i < 64; i++)
            values[i] = i;
#pragma omp for reduction(+ : sum)
        for (int i = 0; i < 64; i++)
            sum += values[63 - i];
    }
    printf("%g\n", sum);
    return 0;
}
