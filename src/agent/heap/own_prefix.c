#include "agent/heap/own_prefix.h"

typedef struct {
    const struct link_map *allocator;
    OwnPrefix best, candidate;
} PrefixSearch;

const char *own_prefix_strip(const OwnPrefix *prefix, const char *name)
{
    for (size_t i = 0; i < prefix->length; i++)
        if (name[i] != prefix->text[i])
            return NULL;
    return prefix->length ? name + prefix->length : NULL;
}

static void accept_if_free(const char *name, ElfSymbol *symbol, uintptr_t bias, void *data)
{
    (void)symbol, (void)bias;
    PrefixSearch *search = data;
    const char *rest = own_prefix_strip(&search->candidate, name);
    if (rest && linkage_names_equal(rest, "free"))
        search->best = search->candidate;
}

static void consider(PrefixSearch *search, const char *name)
{
    size_t length = 0;
    while (name[length] && !linkage_names_equal(name + length, "malloc"))
        length++;
    if (!length || !name[length] || text_behind(name, "__libc_") ||
        (search->best.module && search->best.length <= length))
        return;
    search->candidate = (OwnPrefix){linkage_definer(search->allocator, name), name, length};
    if (search->candidate.module)
        linkage_edit_exports(search->candidate.module, NULL, accept_if_free, search);
}

static void consider_export(const char *name, ElfSymbol *symbol, uintptr_t bias, void *search)
{
    (void)symbol, (void)bias;
    consider(search, name);
}

static void *consider_import(const char *name, const ElfSymbol *symbol, void *bound, void *search)
{
    (void)symbol;
    consider(search, name);
    return bound;
}

OwnPrefix own_prefix_find(const struct link_map *allocator)
{
    PrefixSearch search = {.allocator = allocator};
    linkage_edit_exports(allocator, NULL, consider_export, &search);
    if (!search.best.module)
        linkage_rebind(allocator, consider_import, &search);
    return search.best;
}
