/*
 * Operator new and delete, which allocators such as jemalloc define without calling malloc. All
 * their arguments are words, so one C signature serves every form.
 */
#include "agent/new.h"

#include "agent/hooks.h"
#include "agent/loads.h"

/* clang-format off */
#define UNALIGNED_NEW_FORMS(X) X(_Znwm) X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t)
#define ALIGNED_NEW_FORMS(X) \
    X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define DELETE_FORMS(X) \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
#define ALL_FORMS(X) UNALIGNED_NEW_FORMS(X) ALIGNED_NEW_FORMS(X) DELETE_FORMS(X)

#define ENUMERATE(name) FORM##name,
typedef enum { ALL_FORMS(ENUMERATE) FORM_COUNT } Form;

#define SPELL(name) #name,
static const char *const form_names[] = {ALL_FORMS(SPELL)};
/* clang-format on */

typedef void *(*Operator)(uintptr_t first, uintptr_t second, uintptr_t third);

static _Atomic Operator next_forms[FORM_COUNT];

/* The C++ runtime's forms only wrap malloc and free, and may be skipped if nobody replaced any. */
static bool standard;
static bool allocator_defines[FORM_COUNT];

void new_start(void)
{
    bool has_runtime = next_lookup(RTLD_NEXT, form_names[0]);
    uint16_t runtime = 0, allocator = loads_initial_id((uintptr_t)next.malloc);
    if (has_runtime)
        runtime = loads_initial_id((uintptr_t)next_lookup(RTLD_NEXT, "_ZSt15set_new_handlerPFvvE"));
    bool all_standard = heap_is_interposed();
    for (Form form = 0; has_runtime && form < FORM_COUNT; form++) {
        next_forms[form] = next_lookup(RTLD_NEXT, form_names[form]);
        uint16_t owner = loads_initial_id((uintptr_t)next_forms[form]);
        allocator_defines[form] = owner && (owner != runtime || owner == allocator);
        all_standard &=
            !allocator_defines[form] && loads_is_ours(next_lookup(RTLD_DEFAULT, form_names[form]));
    }
    standard = all_standard;
}

/* A C program can load C++ later, into a scope that RTLD_NEXT does not search. */
static Operator find_late(Form form, const void *caller)
{
    Dl_info info = {0};
    dladdr(caller, &info);
    const char *const libraries[] = {"libstdc++.so.6", "libc++.so.1", info.dli_fname};
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        void *found = library ? next_lookup(library, form_names[form]) : NULL;
        if (found && !loads_is_ours(found)) {
            next_forms[form] = found;
            return found;
        }
    }
    abort(); /* the loader could not have bound the caller either */
}

static Operator next_form(Form form, const void *caller)
{
    agent_start();
    Operator found = next_forms[form];
    return found ? found : find_late(form, caller);
}

/* Also the way to the new-handler and to bad_alloc. */
__attribute__((noinline)) static void *forward_new(size_t size, uintptr_t second, uintptr_t third,
                                                   Form form, const void *caller)
{
    Operator function = next_form(form, caller);
    HeapMark mark = heap_mark();
    void *address = function(size, second, third);
    return allocator_defines[form] ? heap_allocated_since(mark, address, size, (uintptr_t)caller)
                                   : address;
}

__attribute__((noinline)) static void forward_delete(void *address, uintptr_t second,
                                                     uintptr_t third, Form form, const void *caller)
{
    Operator function = next_form(form, caller);
    if (allocator_defines[form] && heap_may_know(address))
        heap_freed(address);
    function((uintptr_t)address, second, third);
}

#define DEFINE_NEW(name, allocate)                                                        \
    void *name(size_t size, uintptr_t second, uintptr_t third);                           \
    EXPORTED void *name(size_t size, uintptr_t second, uintptr_t third)                   \
    {                                                                                     \
        void *address = LIKELY(standard) ? (allocate) : NULL;                             \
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
        if (LIKELY(standard))                                                                \
            hooked_free(address);                                                            \
        else                                                                                 \
            forward_delete(address, second, third, FORM##name, __builtin_return_address(0)); \
    }

UNALIGNED_NEW_FORMS(DEFINE_UNALIGNED_NEW)
ALIGNED_NEW_FORMS(DEFINE_ALIGNED_NEW)
DELETE_FORMS(DEFINE_DELETE)
