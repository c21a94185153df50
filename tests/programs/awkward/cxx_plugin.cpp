// A C++ plugin for a C program, in whose global scope there is no C++ library.
#include "awkward.h"
#include <cstdint>
#include <new>

DEFINE_BURN(cxx_plugin_burn)
static volatile size_t huge = SIZE_MAX / 4;
static char *volatile last;

NAMED void cxx_plugin_alloc(int blocks)
{
    while (blocks--) {
        last = new char[4096];
        delete[] last;
    }
}

extern "C" int plugin_run(double units, int blocks)
{
    last = new (std::nothrow) char[huge];
    CHECK(last == nullptr);
    try {
        last = new char[huge];
    } catch (const std::bad_alloc &) {
        cxx_plugin_alloc(blocks);
        cxx_plugin_burn(units);
        return 0;
    }
    return 1;
}
