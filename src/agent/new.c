/* Operator new and delete, which allocators such as jemalloc define without calling malloc. */
#include "agent/hooks.h"
#include "agent/operators.h"

/* Also the way to the new-handler and to bad_alloc. */
__attribute__((noinline)) static void *forward_new(size_t size, uintptr_t second, uintptr_t third,
                                                   Form form, const void *caller)
{
    Operator function = operators_next(form, caller);
    HeapMark mark = heap_mark();
    void *address = function(size, second, third);
    return operators.is_allocators[form]
               ? heap_allocated_since(mark, address, size, (uintptr_t)caller)
               : address;
}

__attribute__((noinline)) static void forward_delete(void *address, uintptr_t second,
                                                     uintptr_t third, Form form, const void *caller)
{
    Operator function = operators_next(form, caller);
    if (operators.is_allocators[form] && heap_may_know(address))
        heap_freed(address);
    function((uintptr_t)address, second, third);
}

#define DEFINE_NEW(name, allocate)                                                        \
    void *name(size_t size, uintptr_t second, uintptr_t third);                           \
    EXPORTED void *name(size_t size, uintptr_t second, uintptr_t third)                   \
    {                                                                                     \
        void *address = LIKELY(operators.are_standard) ? (allocate) : NULL;               \
        if (LIKELY(address))                                                              \
            return address;                                                               \
        return forward_new(size, second, third, FORM##name, __builtin_return_address(0)); \
    }
#define DEFINE_UNALIGNED_NEW(name) DEFINE_NEW(name, hooked_malloc(size))
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW(name, memalign(second, size))

#define DEFINE_DELETE(name)                                                                  \
    void name(void *address, uintptr_t second, uintptr_t third);                             \
    EXPORTED void name(void *address, uintptr_t second, uintptr_t third)                     \
    {                                                                                        \
        if (LIKELY(operators.are_standard))                                                  \
            hooked_free(address);                                                            \
        else                                                                                 \
            forward_delete(address, second, third, FORM##name, __builtin_return_address(0)); \
    }

UNALIGNED_NEW_FORMS(DEFINE_UNALIGNED_NEW)
ALIGNED_NEW_FORMS(DEFINE_ALIGNED_NEW)
DELETE_FORMS(DEFINE_DELETE)
