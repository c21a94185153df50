#include "symbols/debug_info.h"

#include "symbols/function_name.h"
#include "symbols/omp_region.h"

struct DebugInfo {
    DieReader *reader;
    const SymbolTable *symbols;
    GHashTable *functions; /* Function, by the `addr` of its entry; inlined: of its origin */
};

typedef struct {
    SourceFrame frame; /* without `file` and `line`; without names if there are none */
    gboolean is_omp_region;
} Function;

/* The addresses that fall to one unit. */
typedef struct {
    Dwarf_Die unit;
    GArray *addresses; /* guint64, rising */
    GArray *indexes;   /* gsize: where the caller has each */
} Share;

DebugInfo *debug_info_new(const BinaryFiles *files, const SymbolTable *symbols, DieUse use,
                          GStringChunk *strings, GError **error)
{
    DieReader *reader = die_reader_new(files->debug, files->shared, use, strings, error);
    if (!reader)
        return NULL;
    DebugInfo *info = g_new(DebugInfo, 1);
    *info = (DebugInfo){reader, symbols, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return info;
}

void debug_info_free(DebugInfo *info)
{
    die_reader_free(info->reader);
    g_hash_table_unref(info->functions);
    g_free(info);
}

DieReader *debug_info_reader(const DebugInfo *info)
{
    return info->reader;
}

const Symbol *debug_info_symbol(const DebugInfo *info, const Scope *function)
{
    return symbol_table_starting(info->symbols, function->entry);
}

/* Whether callers know a C function as `symbol` rather than by the name in its source. */
static gboolean is_public_alias(const Symbol *symbol, const char *name, Dwarf_Die *function)
{
    return !symbol->is_local && (symbol_is_reserved(name) || strstr(name, symbol->name) ||
                                 !die_flag(function, DW_AT_external));
}

/* `symbol` is the one at the function's entry, or NULL. */
static void prefer_public_name(DebugInfo *info, Dwarf_Die *function, const Symbol *symbol,
                               SourceFrame *frame)
{
    const char *name = symbol_table_public_name(info->symbols, frame->linkage_name);
    if (name == frame->linkage_name)
        name = symbol_table_public_name(info->symbols, frame->name);
    if (symbol && is_public_alias(symbol, frame->name, function))
        name = symbol_without_clone_suffix(symbol->name, info->reader->strings);
    if (!g_str_equal(name, frame->name) || symbol_is_reserved(frame->linkage_name))
        name_verbatim(frame, name);
}

/* Where DWARF has no linkage name, the symbol has it, and with it the exact signature. */
static void complete_from_symbol(DebugInfo *info, const Symbol *symbol, Language language,
                                 SourceFrame *frame)
{
    GStringChunk *strings = info->reader->strings;
    SourceFrame linked;
    name_from_symbol(&linked, symbol_without_clone_suffix(symbol->name, strings), strings);
    frame->linkage_name = linked.linkage_name;
    if (language != LANGUAGE_CXX)
        return;
    frame->full_name = linked.full_name;
    /* With -g1 DWARF has no scopes. Otherwise its name is kept, as inlined copies have that. */
    if (!strstr(frame->name, "::"))
        frame->name = linked.name;
}

static void describe_function(DebugInfo *info, Scope *scope, Function *function)
{
    Dwarf_Die *die = &scope->die;
    Language language = die_source_language(die);
    SourceFrame *frame = &function->frame;
    function->is_omp_region = omp_is_region(info->reader, die);
    if (function->is_omp_region) {
        omp_name_region(info->reader, scope, language, frame);
        return;
    }
    SourcePlace declared = die_place(info->reader, die, DW_AT_decl_file, DW_AT_decl_line);
    frame->declared_file = declared.file;
    frame->declared_line = declared.line;
    if (!die_name_function(info->reader, die, language, frame))
        return;
    const Symbol *symbol = scope->caller ? NULL : debug_info_symbol(info, scope);
    if (language == LANGUAGE_PLAIN && !g_str_has_prefix(frame->linkage_name, "_Z"))
        prefer_public_name(info, die, symbol, frame);
    else if (symbol && !die_linkage_name(die))
        complete_from_symbol(info, symbol, language, frame);
}

static const Function *function_of(DebugInfo *info, Scope *scope)
{
    Dwarf_Die key;
    if (!scope->caller || !die_reference(&scope->die, DW_AT_abstract_origin, &key))
        key = scope->die;
    Function *function = g_hash_table_lookup(info->functions, key.addr);
    if (!function) {
        function = g_new0(Function, 1);
        describe_function(info, scope, function);
        g_hash_table_insert(info->functions, key.addr, function);
    }
    return function;
}

static void append_frame(GArray *frames, SourceFrame frame, SourcePlace place)
{
    frame.file = place.file;
    frame.line = place.file ? place.line : 0;
    g_array_append_val(frames, frame);
}

/* Clang inlines a region's body into a wrapper; together they are one frame. */
static gboolean is_wrapped_region(DebugInfo *info, Scope *scope)
{
    return function_of(info, scope)->is_omp_region && scope->caller &&
           function_of(info, scope->caller)->is_omp_region;
}

/* A call that lost its name with a dwz file counts as part of its caller. */
static gboolean is_frame(DebugInfo *info, Scope *scope)
{
    return !is_wrapped_region(info, scope) &&
           (function_of(info, scope)->frame.name || !scope->caller);
}

static void collect_frames(DebugInfo *info, Scope *scope, SourcePlace place, GArray *frames)
{
    if (!scope)
        append_frame(frames, (SourceFrame){0}, place);
    for (; scope; scope = scope->caller) {
        if (is_frame(info, scope))
            append_frame(frames, function_of(info, scope)->frame, place);
        if (scope->caller && !is_wrapped_region(info, scope))
            place = die_place(info->reader, &scope->die, DW_AT_call_file, DW_AT_call_line);
    }
}

static void resolve_share(DebugInfo *info, Share *share, DebugFramesFound found, gpointer data)
{
    const guint64 *addresses = (const guint64 *)share->addresses->data;
    gsize count = share->addresses->len;
    g_autofree Scope **innermost = g_new0(Scope *, count);
    g_autofree SourcePlace *places = g_new0(SourcePlace, count);
    GPtrArray *scopes = scopes_find(info->reader, &share->unit, addresses, count, innermost);
    line_table_find(die_line_table(info->reader, &share->unit), addresses, count, places);

    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(SourceFrame));
    for (gsize i = 0; i < count; i++) {
        collect_frames(info, innermost[i], places[i], g_array_set_size(frames, 0));
        found(g_array_index(share->indexes, gsize, i), (SourceFrame *)frames->data, frames->len,
              data);
    }
    g_ptr_array_unref(scopes);
}

static void share_free(gpointer data)
{
    Share *share = data;
    g_array_unref(share->addresses);
    g_array_unref(share->indexes);
    g_free(share);
}

static Share *add_share(GPtrArray *shares, const Dwarf_Die *unit)
{
    Share *share = g_new(Share, 1);
    *share = (Share){*unit, g_array_new(FALSE, FALSE, sizeof(guint64)),
                     g_array_new(FALSE, FALSE, sizeof(gsize))};
    g_ptr_array_add(shares, share);
    return share;
}

/*
 * Sets each address's owner. It asks the units themselves, as Clang writes no .debug_aranges.
 * Of several that claim an inline function, the linker has kept the first one's code.
 */
static GPtrArray *find_owners(const DieReader *reader, const guint64 *addresses, gsize count,
                              Share **owners)
{
    GPtrArray *shares = g_ptr_array_new_with_free_func(share_free);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    gsize left = count;
    while (left && dwarf_get_units(reader->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
        Share *share = NULL;
        for (DieRanges ranges = {.die = &die}; die.addr && die_next_range(reader, &ranges);) {
            gsize i = addresses_below(addresses, count, ranges.range.start);
            for (; i < count && addresses[i] < ranges.range.end; i++) {
                if (owners[i])
                    continue;
                owners[i] = share = share ? share : add_share(shares, &die);
                left--;
            }
        }
    }
    return shares;
}

void debug_info_resolve(DebugInfo *info, const guint64 *addresses, gsize count,
                        DebugFramesFound found, gpointer data)
{
    g_autofree Share **owners = g_new0(Share *, count);
    g_autoptr(GPtrArray) shares = find_owners(info->reader, addresses, count, owners);
    for (gsize i = 0; i < count; i++) {
        if (owners[i]) {
            g_array_append_val(owners[i]->addresses, addresses[i]);
            g_array_append_val(owners[i]->indexes, i);
        } else {
            found(i, &(SourceFrame){0}, 1, data);
        }
    }
    for (guint i = 0; i < shares->len; i++)
        resolve_share(info, shares->pdata[i], found, data);
}

GArray *debug_info_frame_scopes(DebugInfo *info, guint64 address)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(Scope));
    Share *owner = NULL;
    GPtrArray *shares = find_owners(info->reader, &address, 1, &owner);
    if (owner) {
        Scope *scope = NULL;
        GPtrArray *scopes = scopes_find(info->reader, &owner->unit, &address, 1, &scope);
        for (; scope; scope = scope->caller)
            if (is_frame(info, scope))
                g_array_append_vals(frames, &(Scope){.die = scope->die, .entry = scope->entry}, 1);
        g_ptr_array_unref(scopes);
    }
    g_ptr_array_unref(shares);
    return frames;
}
