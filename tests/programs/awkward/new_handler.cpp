// Counts the calls of its new-handler, which gives up or throws, for each form of new.
#include "awkward.h"
#include <cstdint>
#include <new>

DEFINE_BURN(after_failure_burn)
DEFINE_ALLOC(after_failure_alloc)
static volatile size_t huge = SIZE_MAX / 4;
static void *volatile last;
static int calls;

struct OutOfMemory : std::bad_alloc {
};

static void give_up_third_time()
{
    release(after_failure_alloc(1));
    if (++calls == 3)
        std::set_new_handler(nullptr);
}

static void throw_own()
{
    calls++;
    throw OutOfMemory();
}

template <typename Exception> static void check_forms(std::new_handler handler, int wanted_calls)
{
    constexpr std::align_val_t wide{256};
    void *(*const throwing[])() = {
        [] { return operator new(huge); },
        [] { return operator new[](huge); },
        [] { return operator new(huge, wide); },
    };
    void *(*const quiet[])() = {
        [] { return operator new(huge, std::nothrow); },
        [] { return operator new[](huge, std::nothrow); },
        [] { return operator new(huge, wide, std::nothrow); },
    };
    for (auto form : throwing) {
        calls = 0;
        std::set_new_handler(handler);
        try {
            last = form();
            CHECK(!"no exception");
        } catch (const Exception &) {
            CHECK(calls == wanted_calls);
        }
    }
    for (auto form : quiet) {
        calls = 0;
        std::set_new_handler(handler);
        last = form();
        CHECK(last == nullptr && calls == wanted_calls);
    }
}

int main()
{
    check_forms<std::bad_alloc>(give_up_third_time, 3);
    check_forms<OutOfMemory>(throw_own, 1);
    // An exception that passed through a hook must not have left the hook switched off.
    after_failure_alloc(2048);
    printf("ok %08x\n", after_failure_burn(200));
}
