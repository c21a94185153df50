// Threads spend their time under the loader's and the unwinder's locks: dlopen, throw, backtrace.
#include "awkward.h"
#include <dlfcn.h>
#include <execinfo.h>
#include <stdexcept>
#include <thread>
#include <vector>

DEFINE_BURN(between_locks_burn)
DEFINE_ALLOC(between_locks_alloc)

static void reload()
{
    void *library = dlopen("$ORIGIN/plugin_a.so", RTLD_NOW);
    CHECK(library && dlclose(library) == 0);
}

static void throw_and_catch()
{
    try {
        throw std::runtime_error("diverged");
    } catch (const std::exception &error) {
        CHECK(strcmp(error.what(), "diverged") == 0);
    }
}

static void walk_stack()
{
    void *frames[32];
    CHECK(backtrace(frames, 32) >= 3);
}

NAMED void take_locks()
{
    for (int round = 0; round < 150; round++) {
        for (int i = 0; i < 5; i++) {
            reload();
            throw_and_catch();
            walk_stack();
        }
        release(between_locks_alloc(4));
        between_locks_burn(0.3);
    }
}

int main()
{
    std::vector<std::thread> threads(4);
    for (auto &thread : threads)
        thread = std::thread(take_locks);
    for (auto &thread : threads)
        thread.join();
    puts("ok");
}
