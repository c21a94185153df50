/* What libdw does not tell about a debugging information entry, or not quickly. */
#pragma once

#include "symbols/address.h"
#include "symbols/line_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* Limits the recursion and the chains of references that damaged DWARF can ask for. */
#define DIE_DEEPEST_NESTING 1024
#define DIE_LONGEST_CHAIN 16

/* One binary's DWARF, with caches. Like libdw's handle, it is for one thread at a time. */
typedef struct {
    Dwarf *dwarf, *shared_dwarf;
    LineSections sections, shared_sections;
    GHashTable *line_tables; /* by Dwarf_CU */
    GHashTable *children;    /* arrays of Dwarf_Die, by the parent's `addr` */
    GStringChunk *strings;
} DieReader;

typedef enum {
    DIE_FOR_NAMES,
    DIE_FOR_VALUES, /* also reads location lists, which are slow to decompress */
} DieUse;

/* `shared` is dwz's file, or NULL. The arguments must outlive the reader. */
DieReader *die_reader_new(const ElfFile *file, const ElfFile *shared, DieUse use,
                          GStringChunk *strings, GError **error);
void die_reader_free(DieReader *reader);

/* These follow abstract origins and specifications. They give 0, NULL or FALSE for "none". */
guint64 die_number(Dwarf_Die *die, guint attribute);
const char *die_string(Dwarf_Die *die, guint attribute);
gboolean die_flag(Dwarf_Die *die, guint attribute);
gboolean die_reference(Dwarf_Die *die, guint attribute, Dwarf_Die *target);
SourcePlace die_place(DieReader *reader, Dwarf_Die *die, guint file_attribute,
                      guint line_attribute);

/* The entry at the end of those chains: it stands in the scope that the source gives it. */
Dwarf_Die die_declaration(Dwarf_Die *die);

/* FALSE for an entry at the top of its unit. */
gboolean die_parent(DieReader *reader, Dwarf_Die *die, Dwarf_Die *parent);

/* An array of Dwarf_Die that belongs to `reader`. */
GArray *die_children(DieReader *reader, Dwarf_Die *die);

/* The table of the entry's unit. It belongs to `reader`. */
LineTable *die_line_table(DieReader *reader, Dwarf_Die *die);

/* Steps through the entry's code, leaving out what the linker discarded. Start with {die}. */
typedef struct {
    Dwarf_Die *die;
    ptrdiff_t offset;
    Dwarf_Addr base;
    AddressRange range;
} DieRanges;
gboolean die_next_range(const DieReader *reader, DieRanges *ranges);
