/*
 * Reads and edits the tables by which the loader links modules: what each exports, and what its
 * references are bound to. No linkage_ function calls libc, so they also work while the loader is
 * still relocating. The caller keeps the module loaded, and other threads from editing it.
 */
#pragma once

#include "agent/core/agent.h"

#include <link.h>

#pragma GCC visibility push(hidden)

typedef ElfW(Sym) ElfSymbol;

typedef struct {
    uintptr_t bias;
    ElfSymbol *symbols;
    const char *strings;
    const uint32_t *gnu_hashes, *old_hashes;
    const uint16_t *versions;
    const ElfW(Rela) * plt, *other; /* the latter without those that only add the bias */
    size_t plt_count, other_count;
} Linkage;

Linkage linkage_read(uintptr_t bias, const ElfW(Dyn) * dynamic);

static inline Linkage linkage_of(const struct link_map *module)
{
    return linkage_read(module->l_addr, module->l_ld);
}

bool linkage_names_equal(const char *first, const char *second);

/* NULL if the loader's list lacks it. */
const struct link_map *linkage_agent(void);

/* The default version of a function that the module defines, even if it was withdrawn; or NULL. */
ElfSymbol *linkage_symbol(const struct link_map *module, const char *name);

/* That function, or NULL. */
void *linkage_function(const struct link_map *module, const char *name);

/* The first module from this one on that exports the name, or NULL. */
const struct link_map *linkage_definer(const struct link_map *first, const char *name);

/* Each of these changes its copy of a function's symbol, or leaves it. */
typedef void ExportEditor(const char *name, ElfSymbol *symbol, uintptr_t bias, void *data);

/*
 * Changes what later look-ups find in the module. `names` ends with NULL, or is NULL for all
 * functions. False if the module's table cannot be written.
 */
bool linkage_edit_exports(const struct link_map *module, const char *const names[],
                          ExportEditor *edit, void *data);

/* Makes later look-ups of `name` in this module find `function`. */
bool linkage_reexport(const struct link_map *module, const char *name, const void *function);

/* Returns what a reference shall be bound to. With lazy binding, `bound` may be a stub. */
typedef void *Rebinder(const char *name, const ElfSymbol *symbol, void *bound, void *data);

/* Changes the references that the module has already. */
void linkage_rebind(const struct link_map *module, Rebinder *rebind, void *data);

/*
 * imports.c: points a module's own table of imported functions (its GOT) at our hooks. The
 * functions themselves stay as they are for all who look them up: UCX and Open MPI patch libc's
 * mmap and munmap, and would miss unmappings if dlsym gave them ours. Not safe in a signal handler.
 */

typedef struct {
    const char *name;
    void *hook;
    /* Another library that redirects the same entries may be put behind our hook. */
    bool chains;
    /* Not in the global scope, but learnt from a plugin. Other plugins may have their own. */
    bool is_private;
    void *original;
    void *_Atomic next; /* what the hook calls: `original`, or such a library's hook */
} ImportHook;

/* Fills in `original` and `next`, where the global scope has them. The table ends with no name. */
void imports_resolve(ImportHook *imports);

/* The module must be fully relocated. Call it within dl_iterate_phdr, which keeps it loaded. */
void imports_redirect(const struct dl_phdr_info *module, ImportHook *imports);

/* Returns the hook for an import, or NULL. `bound` is NULL if the loader has yet to bind it. */
typedef void *HookChooser(const char *name, void *bound, void *data);

/* The same for more names than a table should hold. `choose` sees every imported function. */
void imports_redirect_chosen(const struct dl_phdr_info *module, HookChooser *choose, void *data);

/* Takes back the entries of the program's initial modules that another library has overwritten. */
void imports_reclaim(void);

/*
 * sanitizer.c: the one place that knows whether the program has a sanitizer's runtime. If so, the
 * agent moves behind it: the program calls the runtime as it does alone, and the runtime takes our
 * hooks for libc's functions. So no frame of ours is in its reports, and it never sees what the
 * agent does.
 */

/* For the prelude. */
void sanitizer_take_place(const struct link_map *agent);

bool sanitizer_is_present(void);

/* All but UndefinedBehaviorSanitizer have one. Our malloc is then out of use. */
bool sanitizer_has_allocator(void);

/* Whether the runtime is a shared library, and not a part of the executable. */
bool sanitizer_is_library(void);

/* What a hook passes its call to, given what RTLD_NEXT has found. */
void *sanitizer_skip(const char *name, void *found);

/* Has the runtime call these for every block. False if it cannot. Not safe in a signal handler. */
bool sanitizer_watch_heap(void (*allocated)(void *, size_t), void (*freed)(void *));

#pragma GCC visibility pop
