/* A library whose instrumented code runs while the loader relocates, and in the place of libc's. */
#include "planted.h"

#include <stddef.h>

CALLED static void chosen(void)
{
    KEEP();
}

CALLED static void (*resolve(void))(void)
{
    return chosen;
}

static void dispatched(void) __attribute__((ifunc("resolve")));

CALLED size_t strlen(const char *text)
{
    const volatile char *end = text;
    while (*end)
        end++;
    return end - text;
}

__attribute__((constructor)) CALLED static void arrive(void)
{
    dispatched();
}
