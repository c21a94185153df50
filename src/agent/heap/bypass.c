#include "agent/heap/bypass.h"

#include "agent/heap/own_prefix.h"

typedef struct {
    const struct link_map *agent;
    bool is_next; /* the module is the one that our hooks call */
    bool is_libc;
    OwnPrefix prefix;
    unsigned purposes; /* of the trampolines that are wanted */
    Diversions *diversions;
} ExportEdit;

static ExportEdit initial;
static bool is_closed;

/* Without the prefix by which glibc exports a function a second time. */
static const char *plain_name(const char *name)
{
    const char *rest = text_behind(name, "__libc_");
    return rest ? rest : name;
}

static bool has_hook(const char *name)
{
    /* A profile needs only to see blocks go, or they would pass for live ones. */
    if (linkage_names_equal(name, "free") || linkage_names_equal(name, "realloc"))
        return true;
#define OR_IS(function) || linkage_names_equal(name, #function)
    return agent_is_checker && (false HEAP_FUNCTIONS(OR_IS));
#undef OR_IS
}

/*
 * A hook can stand for a function of the next allocator alone. One further on may be what that
 * allocator calls, and another allocator's second names may go with blocks that we never saw.
 */
static void *substitute_for(const char *name, void *real, const ExportEdit *edit)
{
    const char *plain = plain_name(name);
    if (edit->is_next && has_hook(edit->is_libc ? plain : name))
        return linkage_function(edit->agent, plain);
    if (edit->is_next && edit->is_libc)
        return NULL;
    const char *own = own_prefix_strip(&edit->prefix, name);
    return trampolines_make(own ? own : plain, own, real, edit->purposes);
}

static void divert_export(const char *name, ElfSymbol *symbol, uintptr_t bias, void *data)
{
    const ExportEdit *edit = data;
    Diversions *diversions = edit->diversions;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || diversions->count == MOST_DIVERSIONS)
        return;
    void *real = (void *)(bias + symbol->st_value);
    void *substitute = substitute_for(name, real, edit);
    if (substitute) {
        diversions->all[diversions->count++] = (struct Diversion){name, real, substitute};
        symbol->st_value = (uintptr_t)substitute - bias;
    }
}

static void *divert_reference(const char *name, const ElfSymbol *symbol, void *bound, void *data)
{
    (void)symbol;
    const Diversions *diversions = data;
    for (const struct Diversion *each = diversions->all; each < diversions->all + diversions->count;
         each++)
        if (each->real == bound && linkage_names_equal(each->name, name))
            return each->substitute;
    return bound;
}

static bool is_allocator(const struct link_map *module)
{
    return linkage_symbol(module, "malloc") || linkage_symbol(module, "free") ||
           linkage_symbol(module, "calloc") || linkage_symbol(module, "realloc") ||
           linkage_symbol(module, "posix_memalign");
}

/* Before glibc 2.32 the loader exports the little allocator that it starts with. */
static bool is_loader(const struct link_map *module)
{
    return linkage_symbol(module, "__tls_get_addr") && !linkage_symbol(module, "posix_memalign");
}

/* To read all of libc's names would add 3% to the life of a brief process. */
#define BOTH_NAMES(function) #function, "__libc_" #function,
static const char *const libc_names[] = {HEAP_FUNCTIONS(BOTH_NAMES) NULL};

static bool divert_modules(const struct link_map *first, ExportEdit *edit)
{
    bool is_done = true;
    for (const struct link_map *module = first; module; module = module->l_next) {
        if (!is_allocator(module) || is_loader(module))
            continue;
        edit->is_libc = linkage_symbol(module, "gnu_get_libc_version");
        const char *const *names = edit->is_next && edit->is_libc ? libc_names : NULL;
        edit->prefix = edit->is_libc ? (OwnPrefix){0} : own_prefix_find(module);
        is_done &= linkage_edit_exports(module, names, divert_export, edit);
        edit->is_next = false;
        /* As TBB's proxy leaves the work to another library. */
        if (edit->prefix.module && !is_allocator(edit->prefix.module))
            is_done &= linkage_edit_exports(edit->prefix.module, NULL, divert_export, edit);
    }
    for (const struct link_map *module = first; module; module = module->l_next)
        linkage_rebind(module, divert_reference, edit->diversions);
    return is_done;
}

void bypass_close(const struct link_map *agent)
{
    /* Otherwise the blocks are not ours, and the allocator in front may count on libc's. */
    if (linkage_definer(_r_debug.r_map, "malloc") != agent)
        return;
    initial = (ExportEdit){agent, .is_next = true,
                           .purposes = agent_is_checker ? ~0u : PURPOSES_THAT_RELEASE,
                           .diversions = &next_diversions};
    is_closed = divert_modules(agent->l_next, &initial);
}

bool bypass_is_closed(void)
{
    return is_closed;
}

/* The loader's lock keeps the list whole, and other threads out. */
static int close_under_lock(struct dl_phdr_info *unused, size_t size, void *handle)
{
    (void)unused, (void)size;
    static Diversions diversions;
    const struct link_map *first = handle;
    while (first->l_prev)
        first = first->l_prev;
    void *release = linkage_function(linkage_definer(first, "free"), "free");
    diversions.count = 0;
    /* It has been allocating since it was loaded, so there is no use in watching for that. */
    ExportEdit edit = {.purposes = initial.purposes & ~PURPOSE_BIT(PURPOSE_ALLOCATES),
                       .diversions = &diversions};
    if (first != _r_debug.r_map && release && !trampolines_include(release))
        divert_modules(first, &edit);
    return 1;
}

void bypass_close_namespace(void *handle)
{
    if (initial.agent && handle != RTLD_DEFAULT && handle != RTLD_NEXT)
        dl_iterate_phdr(close_under_lock, handle);
}
