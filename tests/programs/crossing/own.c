/*
 * An allocator with functions of its own beside malloc and free, which aborts on a pointer that is
 * not its own. With -DPROXY only the standard names, and with -DCORE only its own.
 */
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

void *xy_malloc(size_t size);
void *xy_realloc(void *block, size_t size);
size_t xy_usable_size(void *block);
void xy_free(void *block);

#ifndef PROXY
#define ROOM (256 << 20)
#define MARK 0x6f776e5f626c6f63

typedef struct {
    size_t mark, size;
} Header;

static char *room;
static _Atomic size_t used;

static void *take(size_t size)
{
    if (!room)
        room = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t whole = sizeof(Header) + (size + 15) / 16 * 16;
    Header *header = (Header *)(room + atomic_fetch_add(&used, whole));
    *header = (Header){MARK, size};
    return header + 1;
}

static Header *header_of(void *block)
{
    Header *header = (Header *)block - 1;
    if (header->mark != MARK)
        __builtin_trap();
    return header;
}

static void *move(void *block, size_t size)
{
    void *moved = take(size);
    if (block) {
        Header *old = header_of(block);
        memcpy(moved, block, old->size < size ? old->size : size);
        old->mark = 0;
    }
    return moved;
}

void *xy_malloc(size_t size)
{
    return take(size);
}

void *xy_realloc(void *block, size_t size)
{
    return move(block, size);
}

void *xy_heap_realloc_at(void *heap, void *block, size_t count, size_t size, int five, int six)
{
    return heap || five != 5 || six != 6 ? NULL : move(block, count * size);
}

size_t xy_usable_size(void *block)
{
    return header_of(block)->size;
}

void xy_free(void *block)
{
    if (block)
        header_of(block)->mark = 0;
}

/* It takes a block of malloc, but is none of the allocator's business. */
size_t xy_list_size(size_t *list)
{
    return *list;
}
#endif

#ifndef CORE
void *malloc(size_t size)
{
    return xy_malloc(size);
}

/* No memory is used twice. */
void *calloc(size_t count, size_t size)
{
    return xy_malloc(count * size);
}

void *realloc(void *block, size_t size)
{
    return xy_realloc(block, size);
}

size_t malloc_usable_size(void *block)
{
    return xy_usable_size(block);
}

void free(void *block)
{
    xy_free(block);
}
#endif
