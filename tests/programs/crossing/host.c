/*
 * Usage: host WAY [twice|again|lose|overrun]. Passes blocks between the allocator's functions as
 * they are linked, and as that way finds them. The second word adds a real error.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGE (1 << 20)
#define BLOCKS 8

typedef struct {
    void *(*allocate)(size_t);
    void *(*resize)(void *, size_t);
    size_t (*measure)(void *);
    void (*release)(void *);
} Functions;

void *__libc_malloc(size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static void *(*mallocx)(size_t, int), *(*rallocx)(void *, size_t, int);
static size_t (*sallocx)(void *, int);
static void (*dallocx)(void *, int);

static void *allocate_x(size_t size)
{
    return mallocx(size, 0);
}

static void *resize_x(void *block, size_t size)
{
    const int aligned_to_256 = 8;
    void *resized = rallocx(block, size, aligned_to_256);
    return (uintptr_t)resized % 256 ? NULL : resized;
}

static size_t measure_x(void *block)
{
    return sallocx(block, 0);
}

static void release_x(void *block)
{
    dallocx(block, 0);
}

static void *need(void *found)
{
    if (!found)
        exit(2);
    return found;
}

static Functions by_name(void *library, const char *prefix)
{
    const char *names[] = {"malloc", "realloc", "malloc_usable_size", "free"};
    void *found[4];
    for (int i = 0; i < 4; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s%s", prefix, names[i]);
        found[i] = dlsym(library, name);
    }
    return (Functions){found[0], found[1], found[2] ? found[2] : (void *)malloc_usable_size,
                       found[3]};
}

static void *(*heap_realloc_at)(void *, void *, size_t, size_t, int, int);

static void *resize_in_heap(void *block, size_t size)
{
    return heap_realloc_at(NULL, block, size, 1, 5, 6);
}

/* Those of own.c. */
static Functions own_functions(void)
{
    size_t (*list_size)(size_t *) = need(dlsym(RTLD_DEFAULT, "xy_list_size"));
    size_t *list = need(calloc(1, sizeof *list));
    if (list_size(list) != 0)
        exit(5);
    free(list);
    heap_realloc_at = dlsym(RTLD_DEFAULT, "xy_heap_realloc_at");
    return (Functions){dlsym(RTLD_DEFAULT, "xy_malloc"), resize_in_heap,
                       dlsym(RTLD_DEFAULT, "xy_usable_size"), dlsym(RTLD_DEFAULT, "xy_free")};
}

static Functions find(const char *way)
{
    if (strstr(way, ".so"))
        return by_name(need(dlopen(way, RTLD_NOW)), "");
    if (strcmp(way, "next") == 0)
        return by_name(RTLD_NEXT, "");
    if (strcmp(way, "tc_") == 0)
        return by_name(RTLD_DEFAULT, way);
    if (strcmp(way, "xy_") == 0)
        return own_functions();
    if (strcmp(way, "xy_free") == 0)
        return (Functions){malloc, realloc, malloc_usable_size, own_functions().release};
    if (strcmp(way, "second_names") == 0)
        return (Functions){__libc_malloc, __libc_realloc, malloc_usable_size, __libc_free};
    if (strcmp(way, "versioned") == 0) {
        const char *version = "GLIBC_2.2.5";
        return (Functions){
            dlvsym(RTLD_NEXT, "malloc", version), dlvsym(RTLD_NEXT, "realloc", version),
            dlvsym(RTLD_NEXT, "malloc_usable_size", version), dlvsym(RTLD_NEXT, "free", version)};
    }
    if (strcmp(way, "extended") == 0) {
        mallocx = need(dlsym(RTLD_DEFAULT, "mallocx"));
        rallocx = dlsym(RTLD_DEFAULT, "rallocx");
        sallocx = dlsym(RTLD_DEFAULT, "sallocx");
        dallocx = dlsym(RTLD_DEFAULT, "dallocx");
        return (Functions){allocate_x, resize_x, measure_x, release_x};
    }
    if (strcmp(way, "constructor") == 0)
        return *(Functions *)need(dlsym(RTLD_DEFAULT, "found_early"));
    if (strcmp(way, "namespace") == 0)
        return by_name(need(dlmopen(LM_ID_NEWLM, "./plugin.so", RTLD_NOW)), "plugin_");
    void *(*load)(const char *, int) = dlopen;
    if (strcmp(way, "deepbind_as_julia") == 0)
        load = dlsym(RTLD_NEXT, "dlopen");
    return by_name(need(load("./plugin.so", RTLD_LAZY | RTLD_DEEPBIND)), "plugin_");
}

/* All are live at once, so that no address is used again. */
__attribute__((noinline)) static void cross(Functions giver, Functions taker, size_t size)
{
    char *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = memcpy(need(giver.allocate(size)), "kept", sizeof "kept");
    for (int i = 0; i < BLOCKS; i++) {
        if (i % 2)
            blocks[i] = need(taker.resize(blocks[i], size + 1));
        if (taker.measure(blocks[i]) < size || strcmp(blocks[i], "kept") != 0)
            exit(4);
        taker.release(blocks[i]);
    }
}

__attribute__((noinline)) static void err(Functions linked, Functions found, const char *error)
{
    char *volatile block = (strcmp(error, "lose") == 0 ? found : linked).allocate(100);
    if (strcmp(error, "overrun") == 0)
        block[100] = 1;
    if (strcmp(error, "lose") != 0)
        found.release(block);
    if (strcmp(error, "twice") == 0)
        linked.release(block);
    if (strcmp(error, "again") == 0)
        found.release(block);
    block = NULL;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    Functions linked = {malloc, realloc, malloc_usable_size, free}, found = find(argv[1]);
    /* Two copies of libc get away only with small blocks that they keep in their caches. */
    if (strcmp(argv[1], "namespace") == 0) {
        found.release(linked.allocate(100));
        linked.release(found.allocate(100));
        cross(found, found, LARGE);
    } else {
        for (size_t size = 100; size < (size_t)2 * LARGE; size += LARGE) {
            cross(found, linked, size);
            cross(found, found, size);
            cross(linked, found, size);
        }
    }
    if (argc > 2)
        err(linked, found, argv[2]);
    puts("done");
    return 0;
}
