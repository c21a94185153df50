/* A library that outside_main links. Its constructor runs before that of a preloaded one. */
#include "awkward.h"

DEFINE_ALLOC(constructor_alloc)
void *early_blocks;

__attribute__((constructor)) static void construct(void)
{
    early_blocks = constructor_alloc(2048);
}

__attribute__((destructor)) static void destruct(void)
{
    release(early_blocks);
}
