#include "symbols/scopes.h"

typedef struct {
    const DieReader *reader;
    const guint64 *addresses;
    gsize count;
    Scope **innermost;
    GPtrArray *scopes;
    const void *visited; /* the last entry: damaged sibling links could lead over it again */
} Walk;

/* Makes the entry the innermost scope of its addresses. NULL if it has none of them. */
static Scope *claim_addresses(Walk *walk, Dwarf_Die *die, Scope *caller)
{
    Scope *scope = NULL;
    guint64 entry = 0;
    for (DieRanges ranges = {.die = die}; die_next_range(walk->reader, &ranges);) {
        if (!entry)
            entry = ranges.range.start;
        gsize i = addresses_below(walk->addresses, walk->count, ranges.range.start);
        for (; i < walk->count && walk->addresses[i] < ranges.range.end; i++) {
            /* Of functions that share code the first keeps it; calls stay within functions. */
            if (caller ? !walk->innermost[i] : walk->innermost[i] != NULL)
                continue;
            if (!scope) {
                scope = g_new(Scope, 1);
                *scope = (Scope){*die, caller, entry};
                g_ptr_array_add(walk->scopes, scope);
            }
            walk->innermost[i] = scope;
        }
    }
    return scope;
}

static void walk_children(Walk *walk, Dwarf_Die *parent, Scope *current, int depth)
{
    Dwarf_Die die;
    if (depth > DIE_DEEPEST_NESTING)
        return;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        if (die.addr <= walk->visited)
            return;
        walk->visited = die.addr;
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            /* Even one without code may hold lambdas, contained procedures and OpenMP bodies. */
            if (!dwarf_hasattr(&die, DW_AT_declaration))
                walk_children(walk, &die, claim_addresses(walk, &die, NULL), depth + 1);
            break;
        case DW_TAG_inlined_subroutine: {
            Scope *inlined = current ? claim_addresses(walk, &die, current) : NULL;
            if (inlined)
                walk_children(walk, &die, inlined, depth + 1);
            break;
        }
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
            walk_children(walk, &die, current, depth + 1);
            break;
        default:
            break;
        }
    }
}

GPtrArray *scopes_find(const DieReader *reader, Dwarf_Die *unit, const guint64 *addresses,
                       gsize count, Scope **innermost)
{
    Walk walk = {reader,    addresses, count, innermost, g_ptr_array_new_with_free_func(g_free),
                 unit->addr};
    walk_children(&walk, unit, NULL, 0);
    return walk.scopes;
}
