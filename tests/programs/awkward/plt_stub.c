/* Calls a tiny library function in a loop, so that much of its time is spent in the PLT stub. */
#include "awkward.h"

DEFINE_ALLOC(stub_alloc)

NAMED unsigned stub_burn(void)
{
    unsigned sum = 0;
    for (int i = 0; i < 100000000 / BREVITY; i++)
        sum += abs(i);
    return sum;
}

int main(void)
{
    stub_alloc(2048);
    printf("ok %08x\n", stub_burn());
    return 0;
}
