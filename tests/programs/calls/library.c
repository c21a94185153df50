/* Built under several names, which give libraries with the same layout. */
#include "planted.h"

CALLED static void HELPER(void)
{
    KEEP();
}

CALLED void work(int times)
{
    while (times-- > 0)
        HELPER();
}

__attribute__((constructor)) CALLED static void arrive(void)
{
    HELPER();
}

__attribute__((destructor)) CALLED static void depart(void)
{
    HELPER();
}
