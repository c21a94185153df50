/* A library that outside_main links. Its constructor runs before that of a preloaded one. */
#include "awkward.h"
#include <locale.h>

DEFINE_ALLOC(constructor_alloc)
void *early_blocks;

__attribute__((constructor)) static void construct(void)
{
    /* As in p11-kit, the first allocation comes while libc holds its lock on locales. */
    locale_t locale = newlocale(LC_ALL_MASK, "C.UTF-8", NULL);
    CHECK(locale);
    freelocale(locale);
    early_blocks = constructor_alloc(2048);
}

__attribute__((destructor)) static void destruct(void)
{
    release(early_blocks);
}
