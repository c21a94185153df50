/*
 * registers x|y|z: arguments in every kind of register. Those of that width are in the very first
 * call, for which the agent does the most.
 */
#include "planted.h"

#include <errno.h>
#include <immintrin.h>
#include <stdarg.h>
#include <stdio.h>

CALLED static double scalars(long a, long b, long c, long d, long e, long f, double g, double h,
                             double i, double j, double k, double l, double m, double n)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k +
           12 * l + 13 * m + 14 * n;
}

CALLED static double variadic(int count, ...)
{
    va_list rest;
    va_start(rest, count);
    double sum = 0;
    while (count-- > 0)
        sum = 2 * sum + va_arg(rest, double);
    va_end(rest);
    return sum;
}

#define VECTORS(name, Type, feature)                                                         \
    CALLED __attribute__((target(feature))) static Type name(Type a, Type b, Type c, Type d, \
                                                             Type e, Type f, Type g, Type h) \
    {                                                                                        \
        return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;                    \
    }                                                                                        \
    PLAIN __attribute__((target(feature))) static void print_##name(void)                    \
    {                                                                                        \
        Type x = {0};                                                                        \
        for (size_t i = 0; i < sizeof x / sizeof(double); i++)                               \
            x[i] = i + 1.5;                                                                  \
        x = name(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7);                        \
        for (size_t i = 0; i < sizeof x / sizeof(double); i++)                               \
            printf("%g\n", x[i]);                                                            \
    }
VECTORS(wide, __m256d, "avx")
VECTORS(widest, __m512d, "avx512f")

PLAIN int main(int argc, char **argv)
{
    for (int round = 0; argc > 1 && round < 3; round++) {
        if (argv[1][0] == 'z' && __builtin_cpu_supports("avx512f"))
            print_widest();
        if (argv[1][0] == 'y' && __builtin_cpu_supports("avx"))
            print_wide();
        errno = EDOM;
        double sum = scalars(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);
        printf("%d %g\n", errno, sum);
        printf("%g\n", variadic(3, 1.0, 2.0, 3.0));
    }
    return 0;
}
