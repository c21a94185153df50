/* A library that allocates ten private calls deep, and a program that loses the block. */
#ifdef LIBRARY
#include <stdlib.h>

#define LAYER(name, call)   \
    static void *name(void) \
    {                       \
        return call;        \
    }

LAYER(f0, malloc(40))
LAYER(f1, f0())
LAYER(f2, f1())
LAYER(f3, f2())
LAYER(f4, f3())
LAYER(f5, f4())
LAYER(f6, f5())
LAYER(f7, f6())
LAYER(f8, f7())
LAYER(f9, f8())

void *make(void)
{
    return f9();
}
#elif __has_include(<package.h>)
#include <package.h>

int main(void)
{
    return !is_made();
}
#endif
