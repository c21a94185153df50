#include "agent/next.h"

/* Programs may free before they allocate, and free has no time to check. */
static void first_free(void *block)
{
    if (next_resolve())
        next.free(block);
}

NextFunctions next = {.free = first_free};

void *next_lookup(void *handle, const char *name)
{
    void *function = dlsym(handle, name);
    /* A success clears the error. dlerror takes the locale's lock, which malloc's caller may hold.
     */
    if (!function)
        (void)!dlsym(RTLD_DEFAULT, "dlsym");
    return function;
}

bool next_resolve(void)
{
    /* No second thread can exist yet: pthread_create comes here first. */
    static volatile enum {
        UNRESOLVED,
        RESOLVING,
        RESOLVED
    } state;
    if (state != UNRESOLVED)
        return state == RESOLVED;
    state = RESOLVING;
#define RESOLVE(name) next.name = next_lookup(RTLD_NEXT, #name);
    HOOKED_FUNCTIONS(RESOLVE)
#undef RESOLVE
    next.bare_fork = next_lookup(RTLD_NEXT, "_Fork");
    state = RESOLVED;
    return true;
}
