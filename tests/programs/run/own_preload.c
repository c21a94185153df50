/* A user's own preloaded library, which stands in front of malloc and says what it saw. */
#include "planted.h"
#include <dlfcn.h>

static size_t large_blocks;

void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    large_blocks += size >= MIB;
    return next(size);
}

__attribute__((destructor)) static void tell(void)
{
    if (strcmp(program_invocation_short_name, "modest") == 0)
        printf("%zu large\n", large_blocks);
}
