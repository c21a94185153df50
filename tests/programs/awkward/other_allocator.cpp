// Is linked with jemalloc or tcmalloc, and asks that allocator whether it served each request.
#include "awkward.h"
#include <cstdint>
#include <malloc.h>
#include <new>

DEFINE_BURN(allocator_burn)
constexpr size_t size = 16384;
constexpr std::align_val_t wide{256};

#ifdef TCMALLOC
extern "C" int MallocExtension_GetNumericProperty(const char *name, size_t *value);

static size_t bytes_in_use()
{
    size_t bytes;
    CHECK(MallocExtension_GetNumericProperty("generic.current_allocated_bytes", &bytes));
    return bytes;
}
#else
#include <jemalloc/jemalloc.h>

static size_t bytes_in_use()
{
    uint64_t allocated, freed;
    size_t length = sizeof allocated;
    CHECK(mallctl("thread.allocated", &allocated, &length, nullptr, 0) == 0);
    CHECK(mallctl("thread.deallocated", &freed, &length, nullptr, 0) == 0);
    return allocated - freed;
}
#endif

static const struct {
    void *(*get)();
    void (*put)(void *);
} forms[] = {{[] { return malloc(size); }, free}, {[] { return calloc(size, 1); }, free},
             {[] { return realloc(malloc(8), size); }, free},
             {[] { return aligned_alloc(256, size); }, free},
             {[] { return operator new(size); }, [](void *block) { operator delete(block, size); }},
             {
                 [] { return operator new[](size, std::nothrow); },
                 operator delete[] },
                 {[] { return operator new(size, wide); },
                  [](void *block) { operator delete(block, wide); }},
};

NAMED void check_every_form()
{
    for (const auto &form : forms) {
        size_t before = bytes_in_use();
        void *block = form.get();
        CHECK(block && malloc_usable_size(block) >= size);
        size_t during = bytes_in_use();
        form.put(block);
        CHECK(during >= before + size && bytes_in_use() <= during - size);
    }
}

// These allocators' operator new does not call malloc, so a hook on malloc alone misses it.
NAMED void allocator_new_alloc()
{
    static void *volatile last;
    for (int i = 0; i < 512; i++) {
        last = operator new(size);
        operator delete(last);
    }
}

int main()
{
    for (int i = 0; i < 200; i++)
        check_every_form();
    allocator_new_alloc();
    printf("ok %08x\n", allocator_burn(200));
}
