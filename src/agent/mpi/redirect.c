/*
 * Both MPI_X and PMPI_X are hooked, since bindings and tools call either. Nothing is looked up
 * until a module imports such a name.
 */
#include "agent/mpi/redirect.h"

#include "agent/core/modules.h"
#include "agent/linking/linkage.h"
#include "agent/mpi/calls.h"

typedef struct {
    const struct link_map *library; /* NULL until it is needed */
    bool may_bind_deep;
} Search;

/* -1 if the name has none. */
static int hook_named(const char *name)
{
    bool is_pmpi = *name == 'P';
    const char *call = text_behind(name + is_pmpi, "MPI_");
    for (int id = 0; call && id < MPI_CALL_COUNT; id++) {
        const char *rest = text_behind(call, call_types[id].name);
        if (rest && (!*rest || strcmp(rest, "_c") == 0))
            return id * HOOKS_PER_CALL + (is_pmpi ? HOOK_IS_PMPI : 0) + (*rest ? HOOK_IS_LARGE : 0);
    }
    return -1;
}

/* The first MPI that is loaded. The stubs of a serial build have no PMPI_Init. */
static const struct link_map *find_library(void)
{
    const struct link_map *library = linkage_definer(_r_debug.r_map, "PMPI_Init");
    void *anchor = linkage_function(library, "PMPI_Init");
    /* An earlier one has been unloaded. Once it has been called, it stays. */
    if (anchor != library_anchor) {
        memset(hooks_next, 0, sizeof hooks_next);
        library_anchor = anchor;
    }
    return library;
}

/* What the entry leads to, if that is our MPI or a tool in front of it; else NULL. */
static void *target_of(const Search *search, const char *name, void *bound)
{
    const struct link_map *library = search->library;
    const struct link_map *first = linkage_definer(_r_debug.r_map, name);
    void *target = linkage_function(first, name);
    bool is_global = modules_initial_id((uintptr_t)target);
    if (!is_global)
        target = linkage_function(library, name);
    if (bound)
        return bound == target ? target : NULL;
    if (is_global && !search->may_bind_deep)
        return target;
    /* Among plugins we cannot tell whose scope has which. */
    return first == library && !linkage_definer(library->l_next, name) ? target : NULL;
}

static void *choose_hook(const char *name, void *bound, void *data)
{
    Search *search = data;
    int hook = hook_named(name);
    if (hook < 0 || (!search->library && !(search->library = find_library())))
        return NULL;
    /* Our frames would be in a sanitizer's reports. */
    if (sanitizer_is_present()) {
        agent_report(TROUBLE_SANITIZED_MPI);
        return NULL;
    }
    void *target = target_of(search, name, bound);
    if (!target || (hooks_next[hook] && hooks_next[hook] != target))
        return NULL;
    hooks_next[hook] = target;
    return hook_address(hook);
}

void redirect_mpi_calls(const struct dl_phdr_info *module, bool may_bind_deep)
{
    imports_redirect_chosen(module, choose_hook, &(Search){NULL, may_bind_deep});
}
