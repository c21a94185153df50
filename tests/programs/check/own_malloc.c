/* Linked into a program, this wins over any allocator that is preloaded. */
#include <stddef.h>
#include <string.h>

#define HEADER 16

static _Alignas(HEADER) char pool[1 << 20];
static size_t used;

void *malloc(size_t size)
{
    size_t start = used, length = HEADER + (size + HEADER - 1) / HEADER * HEADER;
    if (length > sizeof pool - start)
        return NULL;
    used += length;
    memcpy(pool + start, &size, sizeof size);
    return pool + start + HEADER;
}

void free(void *block)
{
    (void)block;
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
    size_t old_size = old ? *(size_t *)((char *)old - HEADER) : 0;
    void *block = malloc(size);
    return block && old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}
