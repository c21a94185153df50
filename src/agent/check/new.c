/* Operator new and delete, checked. Those that the program has replaced are left to call malloc. */
#include "agent/callers.h"
#include "agent/check/allocator.h"
#include "agent/check/padding.h"

static bool is_ours_to_do(void)
{
    if (!LIKELY(allocator_mode == MODE_CHECKING))
        agent_start();
    return allocator_mode == MODE_CHECKING && !operators.are_replaced;
}

/* The next operator is also the way to the new-handler and to bad_alloc. */
static void *allocate(size_t size, uintptr_t second, uintptr_t third, size_t alignment, Form form,
                      Function function, uintptr_t caller)
{
    bool is_ours = is_ours_to_do();
    void *address = is_ours ? allocator_allocate(size, alignment, function, caller) : NULL;
    if (LIKELY(address))
        return address;
    address = operators_next(form, (void *)caller)(size, second, third);
    if (address && is_ours)
        allocator_relabel(address, function);
    return address;
}

#define DEFINE_NEW(name, alignment)                                                           \
    void *name(size_t size, uintptr_t second, uintptr_t third);                               \
    EXPORTED void *name(size_t size, uintptr_t second, uintptr_t third)                       \
    {                                                                                         \
        return allocate(size, second, third, alignment, FORM##name, FUNCTION_##name, CALLER); \
    }
#define DEFINE_UNALIGNED_NEW(name) DEFINE_NEW(name, BLOCK_ALIGNMENT)
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW(name, second)

static void release(void *address, uintptr_t second, uintptr_t third, Form form, Function function,
                    uintptr_t caller)
{
    if (!is_ours_to_do())
        operators_next(form, (void *)caller)((uintptr_t)address, second, third);
    else if (address)
        allocator_release(address, function, caller);
}

#define DEFINE_DELETE(name)                                                   \
    void name(void *address, uintptr_t second, uintptr_t third);              \
    EXPORTED void name(void *address, uintptr_t second, uintptr_t third)      \
    {                                                                         \
        release(address, second, third, FORM##name, FUNCTION_##name, CALLER); \
    }

UNALIGNED_NEW_FORMS(DEFINE_UNALIGNED_NEW)
ALIGNED_NEW_FORMS(DEFINE_ALIGNED_NEW)
DELETE_FORMS(DEFINE_DELETE)
