/* A call graph with recursion, a cycle, a pointer, and a function that libc calls. */
#include "planted.h"

#include <stdio.h>
#include <stdlib.h>

CALLED static void leaf(void)
{
    KEEP();
}

CALLED static void twice(void)
{
    leaf(); /* line: first leaf */
    leaf();
}

CALLED static int fibonacci(int n)
{
    int sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    KEEP();
    return sum;
}

static void pong(int n);

CALLED static void ping(int n)
{
    if (n)
        pong(n - 1);
}

CALLED static void pong(int n)
{
    leaf();
    ping(n);
}

CALLED static void farewell(void)
{
    leaf();
}

CALLED static void spin(long rounds)
{
    while (rounds-- > 0)
        KEEP();
}

int main(int argc, char **argv)
{
    void (*volatile pointer)(void) = twice;
    atexit(farewell);
    for (int i = 0; i < 1000; i++)
        twice();
    for (int i = 0; i < 7; i++)
        pointer();
    ping(50);
    for (int i = 0; i < 3; i++)
        spin(argc > 1 ? atol(argv[1]) : 0);
    printf("%d\n", fibonacci(15));
    return 0;
}
