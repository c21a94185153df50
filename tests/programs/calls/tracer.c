/* Hooks of the program's own, linked in or as a library. */
#include "planted.h"

#include <stdio.h>

static long entries, exits;

PLAIN void __cyg_profile_func_enter(void *function, void *site)
{
    entries += function && site;
}

PLAIN void __cyg_profile_func_exit(void *function, void *site)
{
    exits += function && site;
}

PLAIN __attribute__((destructor)) static void report(void)
{
    printf("%ld entries, %ld exits\n", entries, exits);
}
