/*
 * A hook cannot run after dlopen without becoming its caller, from which the loader takes $ORIGIN
 * and RUNPATH. So new modules are met at the next dlopen or dlsym, which nearly always comes before
 * their first use.
 */
#include "agent/core/offers.h"
#include "agent/crash/crashes.h"
#include "agent/heap/bypass.h"
#include "agent/image.h"
#include "agent/mpi/redirect.h"
#include "agent/threads/lifetime.h"

#include <errno.h>

/* Some seconds. Only a visit that waits for the forking thread itself lasts so long. */
#define MOST_TRIES 20000

enum {
    IMPORT_DLOPEN,
    IMPORT_DLMOPEN,
    IMPORT_DLSYM,
    LOADER_IMPORTS
};
static ImportHook loader_imports[LOADER_IMPORTS + 1];

/* How many modules the loader had added when we last looked. New ones are last in its list. */
static _Atomic unsigned long long known_adds;

/* Such a plugin may be about to bind to an OpenMP runtime or an MPI of its own. */
static _Atomic bool saw_deepbind;
static _Atomic bool saw_namespace;

typedef struct {
    unsigned long long adds, subs;
    size_t left; /* to visit */
} ModuleCount;

/* An allocator's mappings are counted as its blocks, and UCX's hooks are its own business. */
static bool maps_for_itself(const struct dl_phdr_info *module, uint16_t id)
{
    bool is_allocator =
        id && id == modules_initial_id((uintptr_t)next.malloc) && heap_is_interposed();
    return !is_allocator && !strstr(module->dlpi_name, "/libucm.");
}

static void meet(const struct dl_phdr_info *module)
{
    const ElfW(Phdr) * header, *end = module->dlpi_phdr + module->dlpi_phnum;
    uintptr_t code = 0;
    for (header = module->dlpi_phdr; header < end; header++)
        if (header->p_type == PT_LOAD && header->p_flags & PF_X)
            code = module->dlpi_addr + header->p_vaddr;
    uint16_t id = modules_initial_id(code);
    if (!id)
        modules_meet(module);
    for (header = module->dlpi_phdr; header < end; header++) {
        uintptr_t start = module->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && header->p_flags & PF_W && id)
            mappings_mark(start, header->p_memsz,
                          id == modules_agent_id() ? FRAME_ASSAY : FRAME_STATIC);
        else if (header->p_type == PT_LOAD && header->p_flags & PF_W)
            mappings_mark_plugin(start, header->p_memsz);
    }
    if (id == modules_agent_id())
        return;
    imports_redirect(module, loader_imports);
    imports_redirect(module, exit_imports);
    if (id || !saw_deepbind)
        teams_redirect(module);
    if (settings.mpi)
        redirect_mpi_calls(module, !id && saw_deepbind);
    if (settings.heap_mode != HEAP_MODE_OFF && maps_for_itself(module, id))
        imports_redirect(module, mapping_imports);
}

static int count_modules(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    ModuleCount *counted = data;
    if (counted->left++ == 0)
        imports_reclaim();
    counted->adds = module->dlpi_adds;
    counted->subs = module->dlpi_subs;
    return counted->adds == known_adds;
}

static int meet_if_new(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    ModuleCount *counted = data;
    if (module->dlpi_adds != counted->adds || module->dlpi_subs != counted->subs)
        return 1;
    if (counted->left-- <= counted->adds - known_adds)
        meet(module);
    if (counted->left == 0)
        known_adds = counted->adds;
    return 0;
}

/* A fork must not copy the loader's lock while we hold it. */
static bool iterate(int (*visit)(struct dl_phdr_info *, size_t, void *), ModuleCount *counted)
{
    this_image->loader_visits++;
    bool allowed = !this_image->forks_under_way;
    if (allowed)
        dl_iterate_phdr(visit, counted);
    this_image->loader_visits--;
    return allowed;
}

void loader_before_fork(void)
{
    this_image->forks_under_way++;
    for (unsigned tries = 0; this_image->loader_visits && tries < MOST_TRIES; tries++)
        system_back_off(tries);
}

void loader_after_fork(void)
{
    this_image->forks_under_way--;
}

static void meet_new_modules(void)
{
    ModuleCount counted = {0};
    if (!iterate(count_modules, &counted) || counted.adds == known_adds)
        return;
    /* This waits for another thread's dlopen, so that all that we counted is relocated. */
    Dl_info unused;
    dladdr(&unused, &unused);
    iterate(meet_if_new, &counted);
}

__attribute__((noinline)) static void catch_up(void)
{
    if (!agent_is_active() || !this_image->may_visit_loader || !agent_enter())
        return;
    int saved_errno = errno;
    meet_new_modules();
    errno = saved_errno;
    agent_leave();
}

static void expect_file(const char *file)
{
    if (!file || !strchr(file, '/') || !agent_enter())
        return;
    int saved_errno = errno;
    offers_expect(file);
    errno = saved_errno;
    agent_leave();
}

__attribute__((noinline)) static void expect_plugin(const char *file, int mode)
{
    saw_deepbind |= (mode & RTLD_DEEPBIND) != 0;
    if (!agent_is_active())
        return;
    if (mode & RTLD_DEEPBIND && settings.heap_mode != HEAP_MODE_OFF && !agent_is_checker)
        agent_report(TROUBLE_DEEPBIND);
    if (mode & RTLD_DEEPBIND && extension.expect_deepbind)
        extension.expect_deepbind();
    expect_file(file);
    this_image->may_visit_loader = true;
}

/* These three must end in tail calls, or the awkward programs that load plugins fail. */
static void *hook_dlopen(const char *file, int mode)
{
    catch_up();
    expect_plugin(file, mode);
    return ((__typeof__(dlopen) *)loader_imports[IMPORT_DLOPEN].original)(file, mode);
}

static void *hook_dlmopen(Lmid_t namespace, const char *file, int mode)
{
    catch_up();
    expect_plugin(file, mode);
    if (namespace != LM_ID_BASE) {
        saw_namespace = true;
        if (extension.expect_namespace)
            extension.expect_namespace();
    }
    return ((__typeof__(dlmopen) *)loader_imports[IMPORT_DLMOPEN].original)(namespace, file, mode);
}

static void *hook_dlsym(void *handle, const char *name)
{
    catch_up();
    if (saw_namespace && agent_is_active() && this_image->may_visit_loader)
        bypass_close_namespace(handle);
    return ((__typeof__(dlsym) *)loader_imports[IMPORT_DLSYM].original)(handle, name);
}

static ImportHook loader_imports[LOADER_IMPORTS + 1] = {
    [IMPORT_DLOPEN] = {.name = "dlopen", .hook = hook_dlopen},
    [IMPORT_DLMOPEN] = {.name = "dlmopen", .hook = hook_dlmopen},
    [IMPORT_DLSYM] = {.name = "dlsym", .hook = hook_dlsym},
};

void loader_start(void)
{
    this_image->may_visit_loader = true;
    modules_offer_initial();
    imports_resolve(loader_imports);
    imports_resolve(mapping_imports);
    imports_resolve(exit_imports);
    imports_resolve(team_imports);
    meet_new_modules();
    /* Julia looks it up. A library in front of the real one would be led back to the hook. */
    const struct link_map *libc = linkage_definer(_r_debug.r_map, "dlopen");
    if (libc && !linkage_definer(libc->l_next, "dlopen"))
        linkage_reexport(libc, "dlopen", hook_dlopen);
}
