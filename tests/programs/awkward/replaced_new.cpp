// Replaces only the plain operator new and delete. The standard routes the array, nothrow and
// sized forms through those two, and the header on each block depends on it.
#include "awkward.h"
#include <new>

DEFINE_BURN(replaced_burn)
constexpr size_t header = 16;
static volatile int news, deletes;
static void *volatile last;

NAMED void *operator new(size_t size)
{
    auto *block = static_cast<char *>(malloc(size + header));
    CHECK(block);
    memcpy(block, "own", 4);
    news = news + 1;
    return block + header;
}

NAMED void operator delete(void *pointer) noexcept
{
    char *block = static_cast<char *>(pointer) - header;
    CHECK(strcmp(block, "own") == 0);
    deletes = deletes + 1;
    free(block);
}

NAMED void replaced_alloc()
{
    for (int i = 0; i < 512; i++) {
        last = operator new(4096);
        operator delete(last, 4096);
        last = operator new[](4096);
        operator delete[](last);
        last = operator new(4096, std::nothrow);
        operator delete(last, std::nothrow);
        last = operator new[](4096, std::nothrow);
        operator delete[](last, 4096);
    }
}

int main()
{
    news = 0;
    deletes = 0;
    replaced_alloc();
    CHECK(news == 2048 && deletes == 2048);
    printf("ok %08x\n", replaced_burn(200));
}
