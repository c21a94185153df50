/* Checks glibc's documented behaviour for the malloc family: alignment, zeroing, overflow, errno.
 */
#include "awkward.h"
#include <malloc.h>
#include <stdint.h>

DEFINE_BURN(family_burn)
static volatile size_t huge = SIZE_MAX / 2;

static void check_and_free(void *p, size_t size, size_t alignment)
{
    CHECK(p && (uintptr_t)p % alignment == 0 && malloc_usable_size(p) >= size);
    memset(p, 1, malloc_usable_size(p));
    errno = EDOM;
    free(p);
    CHECK(errno == EDOM);
}

NAMED void family_aligned_alloc(void)
{
    for (int i = 0; i < 128; i++)
        CHECK(aligned_alloc(4096, 65536));
}

int main(void)
{
    family_aligned_alloc();
    unsigned sum = family_burn(300);
    for (size_t size = 64; size <= 1 << 20; size *= 2) {
        void *p;
        CHECK(posix_memalign(&p, 256, size) == 0);
        check_and_free(p, size, 256);
        check_and_free(malloc(size), size, 16);
        check_and_free(aligned_alloc(64, size), size, 64);
        check_and_free(memalign(128, size), size, 128);
        check_and_free(valloc(size), size, 4096);
        char *text = calloc(size, 1);
        CHECK(text && text[0] == 0 && text[size - 1] == 0);
        strcpy(text, "kept");
        CHECK((text = reallocarray(text, size, 3)) && strcmp(text, "kept") == 0);
        CHECK(realloc(text, 0) == NULL);
        check_and_free(realloc(NULL, size), size, 16);
    }
    void *p = malloc(0);
    CHECK(p && malloc_usable_size(NULL) == 0);
    free(p);
    CHECK(posix_memalign(&p, 24, 64) == EINVAL);
    errno = 0;
    CHECK(malloc(huge) == NULL && errno == ENOMEM);
    errno = 0;
    CHECK(reallocarray(NULL, huge, 4) == NULL && errno == ENOMEM);
    errno = 0;
    CHECK(calloc(huge, 4) == NULL && errno == ENOMEM);
    printf("ok %08x\n", sum);
    return 0;
}
