#include "symbols/die.h"

#include "base/error.h"

static void set_section_type(Elf_Scn *section, GElf_Word type)
{
    GElf_Shdr header;
    if (gelf_getshdr(section, &header)) {
        header.sh_type = type;
        gelf_update_shdr(section, &header);
    }
}

/*
 * libdw decompresses every section that it knows, and follows links to other files unchecked.
 * It passes over sections without contents, so those that we do not need are marked so meanwhile.
 */
static Dwarf *begin_with_needed_sections(const ElfFile *file, DieUse use)
{
    static const char *const unneeded[] = {
        ".debug_aranges",  ".debug_frame",    ".debug_loc",
        ".debug_loclists", ".debug_macinfo",  ".debug_macro",
        ".debug_pubnames", ".debug_pubtypes", ".gnu_debugaltlink"};
    Elf_Scn *hidden[G_N_ELEMENTS(unneeded)] = {0};
    for (gsize i = 0; i < G_N_ELEMENTS(unneeded); i++) {
        if (use == DIE_FOR_NAMES || !g_str_has_prefix(unneeded[i], ".debug_loc"))
            hidden[i] = elf_file_section(file, unneeded[i]);
        set_section_type(hidden[i], SHT_NOBITS);
    }
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(hidden); i++)
        set_section_type(hidden[i], SHT_PROGBITS);
    return dwarf;
}

/* libdw hands out strings unchecked, so a damaged section's last one must be made to end. */
static Cursor terminated_strings(const ElfFile *file, const char *name)
{
    Cursor strings = elf_section_bytes(elf_file_section(file, name));
    if (cursor_left(&strings) && strings.end[-1])
        ((guint8 *)strings.end)[-1] = 0;
    return strings;
}

static Dwarf *open_dwarf(const ElfFile *file, DieUse use, LineSections *sections)
{
    Dwarf *dwarf = begin_with_needed_sections(file, use);
    *sections = (LineSections){
        .file = file,
        .lines = elf_section_bytes(elf_file_section(file, ".debug_line")),
        .line_strings = terminated_strings(file, ".debug_line_str"),
        .strings = terminated_strings(file, ".debug_str"),
    };
    return dwarf;
}

DieReader *die_reader_new(const ElfFile *file, const ElfFile *shared, DieUse use,
                          GStringChunk *strings, GError **error)
{
    DieReader *reader = g_new0(DieReader, 1);
    reader->strings = strings;
    reader->line_tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)line_table_free);
    reader->children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    reader->dwarf = open_dwarf(file, use, &reader->sections);
    Dwarf_CU *first;
    if (!reader->dwarf || dwarf_get_units(reader->dwarf, NULL, &first, NULL, NULL, NULL, NULL)) {
        fail(error, ERROR_INPUT,
             "the debug information in %s is damaged, or compressed in a way that this libdw "
             "cannot read; build it again, with -gz=zlib at most",
             file->path);
        die_reader_free(reader);
        return NULL;
    }
    if (shared && (reader->shared_dwarf = open_dwarf(shared, use, &reader->shared_sections)))
        dwarf_setalt(reader->dwarf, reader->shared_dwarf);
    return reader;
}

void die_reader_free(DieReader *reader)
{
    g_hash_table_unref(reader->line_tables);
    g_hash_table_unref(reader->children);
    dwarf_end(reader->dwarf);
    dwarf_end(reader->shared_dwarf);
    g_free(reader);
}

guint64 die_number(Dwarf_Die *die, guint attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) ? 0 : number;
}

const char *die_string(Dwarf_Die *die, guint attribute)
{
    Dwarf_Attribute found;
    const char *text = dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
    return text && *text ? text : NULL;
}

gboolean die_flag(Dwarf_Die *die, guint attribute)
{
    Dwarf_Attribute found;
    bool flag;
    return dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) == 0 && flag;
}

gboolean die_reference(Dwarf_Die *die, guint attribute, Dwarf_Die *target)
{
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target) != NULL;
}

static LineTable *unit_line_table(DieReader *reader, Dwarf_CU *unit)
{
    LineTable *table = g_hash_table_lookup(reader->line_tables, unit);
    if (table)
        return table;
    Dwarf_Die die;
    guint64 offset = G_MAXUINT64;
    const char *folder = NULL;
    if (dwarf_cu_die(unit, &die, NULL, NULL, NULL, NULL, NULL, NULL) &&
        dwarf_hasattr(&die, DW_AT_stmt_list)) {
        offset = die_number(&die, DW_AT_stmt_list);
        folder = die_string(&die, DW_AT_comp_dir);
    }
    gboolean shared = dwarf_cu_getdwarf(unit) == reader->shared_dwarf;
    table = line_table_new(shared ? &reader->shared_sections : &reader->sections, offset, folder,
                           reader->strings);
    g_hash_table_insert(reader->line_tables, unit, table);
    return table;
}

LineTable *die_line_table(DieReader *reader, Dwarf_Die *die)
{
    return unit_line_table(reader, die->cu);
}

SourcePlace die_place(DieReader *reader, Dwarf_Die *die, guint file_attribute, guint line_attribute)
{
    Dwarf_Attribute file;
    Dwarf_Word number;
    if (dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &file), &number) != 0)
        return (SourcePlace){0};
    /* The number counts in the unit that holds the attribute, which may be another one. */
    const char *path = line_table_file(unit_line_table(reader, file.cu), number);
    return (SourcePlace){path, path ? die_number(die, line_attribute) : 0};
}

Dwarf_Die die_declaration(Dwarf_Die *die)
{
    Dwarf_Die last = *die, next;
    Dwarf_Attribute link;
    for (int i = 0; i < DIE_LONGEST_CHAIN; i++) {
        if (!dwarf_attr(&last, DW_AT_abstract_origin, &link) &&
            !dwarf_attr(&last, DW_AT_specification, &link))
            break;
        if (!dwarf_formref_die(&link, &next))
            break;
        last = next;
    }
    return last;
}

GArray *die_children(DieReader *reader, Dwarf_Die *die)
{
    GArray *children = g_hash_table_lookup(reader->children, die->addr);
    if (children)
        return children;
    children = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    Dwarf_Die child;
    for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child))
        g_array_append_val(children, child);
    g_hash_table_insert(reader->children, die->addr, children);
    return children;
}

/* Entries are stored in preorder: the last child that is not past `die` is it, or holds it. */
static Dwarf_Die *child_towards(GArray *children, const Dwarf_Die *die)
{
    guint low = 0, high = children->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(children, Dwarf_Die, middle).addr <= die->addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &g_array_index(children, Dwarf_Die, low - 1) : NULL;
}

gboolean die_parent(DieReader *reader, Dwarf_Die *die, Dwarf_Die *parent)
{
    Dwarf_Die scope;
    if (!dwarf_diecu(die, &scope, NULL, NULL))
        return FALSE;
    for (int depth = 0; depth < DIE_DEEPEST_NESTING; depth++) {
        Dwarf_Die *child = child_towards(die_children(reader, &scope), die);
        if (!child)
            break;
        if (child->addr == die->addr) {
            *parent = scope;
            return depth > 0;
        }
        scope = *child;
    }
    return FALSE;
}

gboolean die_next_range(const DieReader *reader, DieRanges *ranges)
{
    AddressRange *range = &ranges->range;
    while ((ranges->offset = dwarf_ranges(ranges->die, ranges->offset, &ranges->base, &range->start,
                                          &range->end)) > 0)
        if (range->start < range->end && elf_file_has_code_at(reader->sections.file, range->start))
            return TRUE;
    return FALSE;
}
