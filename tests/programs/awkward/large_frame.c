/* Works below a 1 MiB local array, and below a realigned frame whose size is known only late. */
#include "awkward.h"
#include <alloca.h>

DEFINE_BURN(large_frame_burn)
DEFINE_ALLOC(large_frame_alloc)

NAMED static unsigned with_late_size(size_t size)
{
    _Alignas(64) volatile char vector[64];
    volatile char *scratch = alloca(size);
    vector[0] = scratch[0] = 1;
    large_frame_alloc(2048);
    return large_frame_burn(200) + vector[0] + scratch[0];
}

NAMED static unsigned with_array(void)
{
    volatile char array[1 << 20];
    array[0] = 1;
    return with_late_size(100000) + array[0];
}

int main(void)
{
    printf("ok %08x\n", with_array());
    return 0;
}
