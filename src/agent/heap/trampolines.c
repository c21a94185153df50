#include "agent/heap/bypass.h"

#define TRAMPOLINE_COUNT 192

/* A `*` stands for any text, and the first row that matches counts. */
typedef struct {
    TrampolinePurpose purpose;
    const char *names[16];
} NameRow;

/* xallocx may always answer that the block could not grow. */
/* clang-format off */
static const NameRow common_names[] = {
    {PURPOSE_ALLOCATES, {"malloc", "calloc", "posix_memalign", "aligned_alloc", "memalign", "valloc",
                         "pvalloc", "mallocx", "_Zn*"}},
    {PURPOSE_MEASURES, {"malloc_usable_size", "malloc_size", "sallocx", "xallocx"}},
    {PURPOSE_FREES, {"free", "cfree", "free_sized", "free_aligned_sized", "dallocx", "sdallocx"}},
    {PURPOSE_DELETES, {"_Zdl*"}},
    {PURPOSE_DELETES_ARRAY, {"_Zda*"}},
    {PURPOSE_RESIZES, {"realloc"}},
    {PURPOSE_RESIZES_WITH_FLAGS, {"rallocx"}},
    {PURPOSE_RESIZES_SOMEHOW, {"reallocf"}},
    {0},
};

/* These are too common to mean anything without an allocator's own prefix. */
static const NameRow own_names[] = {
    {PURPOSE_MEASURES, {"usable_size", "msize", "malloc_good_size"}},
    {PURPOSE_RESIZES_IN_PLACE, {"expand", "_expand"}},
    {PURPOSE_FREES, {"free_size*", "free_aligned*", "aligned_free"}},
    {PURPOSE_DELETES, {"delete", "delete_*"}},
    {PURPOSE_DELETES_ARRAY, {"deletearray*"}},
    {PURPOSE_RESIZES_SOMEHOW, {"*realloc*", "*recalloc*", "*rezalloc*"}},
    {PURPOSE_ALLOCATES, {"mallocn", "malloc_small", "malloc_aligned*", "malloc_skip_new_handler",
                         "calloc_*", "zalloc*", "aligned_*alloc", "heap_*alloc*", "new", "new_*",
                         "newarray*", "*dup", "*dupenv*", "*realpath"}},
    {0},
};

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
                         EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define OCTAL_NUMBERS(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02)
/* clang-format on */

static Trampoline trampolines[TRAMPOLINE_COUNT];

/* A block that is resized this way leaves the accounts for good. */
__attribute__((weak)) void *trampolines_pass(const Trampoline *trampoline, uintptr_t *words,
                                             uintptr_t caller)
{
    (void)caller;
    for (int i = trampoline->purpose == PURPOSE_RESIZES_SOMEHOW; i >= 0; i--)
        if (heap_may_know((void *)words[i]))
            heap_freed((void *)words[i]);
    return trampoline_call(trampoline, words);
}

__attribute__((noinline)) static void *enter(const Trampoline *trampoline, uintptr_t *words,
                                             uintptr_t caller)
{
    /* Our libc does not know of the threads that another's started, so we would take no locks. */
    if (agent_is_active() && !this_thread.thread && agent_is_single_threaded())
        return trampoline_call(trampoline, words);
    return trampolines_pass(trampoline, words, caller);
}

#define DEFINE_STUB(number)                                                                     \
    static void *stub_##number(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, \
                               uintptr_t f)                                                     \
    {                                                                                           \
        return enter(&trampolines[number], (uintptr_t[ALLOCATOR_WORDS]){a, b, c, d, e, f},      \
                     CALLER);                                                                   \
    }
OCTAL_NUMBERS(DEFINE_STUB)

#define LIST_STUB(number) stub_##number,
static AllocatorFunction *const stubs[TRAMPOLINE_COUNT] = {OCTAL_NUMBERS(LIST_STUB)};

static void *stub_for(AllocatorFunction *real, TrampolinePurpose purpose)
{
    for (size_t i = 0; i < TRAMPOLINE_COUNT; i++) {
        if (!trampolines[i].real)
            trampolines[i] = (Trampoline){real, purpose};
        if (trampolines[i].real == real && trampolines[i].purpose == purpose)
            return stubs[i];
    }
    return NULL;
}

static bool matches(const char *name, const char *pattern)
{
    while (*name && *name == *pattern)
        name++, pattern++;
    if (*pattern != '*')
        return *name == *pattern;
    return matches(name, pattern + 1) || (*name && matches(name + 1, pattern));
}

static const NameRow *row_of(const NameRow *rows, const char *name)
{
    for (const NameRow *row = rows; row->names[0]; row++)
        for (const char *const *pattern = row->names; *pattern; pattern++)
            if (matches(name, *pattern))
                return row;
    return NULL;
}

void *trampolines_make(const char *name, bool is_own, void *real, unsigned purposes)
{
    const NameRow *row = row_of(common_names, name);
    if (!row && is_own)
        row = row_of(own_names, name);
    return row && purposes & PURPOSE_BIT(row->purpose) ? stub_for(real, row->purpose) : NULL;
}

bool trampolines_include(const void *function)
{
    for (size_t i = 0; i < TRAMPOLINE_COUNT; i++)
        if (function == (const void *)stubs[i])
            return true;
    return false;
}
