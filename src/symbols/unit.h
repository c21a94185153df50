/*
 * Steps through a unit's entries. Nearly all are only passed over, for which libdw takes a lock and
 * decodes the abbreviation anew each time; here an abbreviation becomes a short list of jumps once.
 */
#pragma once

#include "symbols/dwarf_file.h"

/* The attributes that are read in passing. */
typedef enum {
    FIELD_SIBLING,
    FIELD_LOW_PC,
    FIELD_HIGH_PC,
    FIELD_RANGES,
    FIELD_COUNT,
} Field;

/* Passes over `skipped` bytes, then reads an attribute that is a Field or has no fixed size. */
typedef struct {
    guint32 skipped;
    guint16 form;
    guint8 size;  /* or 0, if only reading it tells */
    guint8 field; /* or FIELD_COUNT */
} Step;

typedef struct {
    guint64 code;
    guint tag;
    gboolean has_children, is_declaration;
    guint16 forms[FIELD_COUNT]; /* 0 where it lacks the attribute */
    guint tail;                 /* bytes after the last step */
    guint step_count;
    Step steps[];
} Abbreviation;

typedef struct {
    const guint8 *start;
    const Abbreviation *kind;        /* belongs to the unit */
    guint64 fields[FIELD_COUNT + 1]; /* set where `kind` has a form */
} UnitEntry;

typedef struct {
    Dwarf_Die die;
    Cursor bytes; /* from its header on; empty if it is damaged */
    guint version, address_size, offset_size;
    Cursor unread_abbreviations;
    GPtrArray *abbreviations; /* those that were read so far */
    gboolean has_odd_codes;   /* compilers count from 1 without gaps, but need not */
} Unit;

/* `file` holds `unit`, and must outlive the result. */
Unit *unit_new(const DwarfFile *file, Dwarf_CU *unit);
void unit_free(Unit *unit);

/* A cursor at the first child of `parent`, an entry of this unit. Empty if it has none. */
Cursor unit_children(Unit *unit, const Dwarf_Die *parent);

/* Leaves `at` after the entry's attributes. FALSE after the last of its siblings, or on damage. */
gboolean unit_read_entry(Unit *unit, Cursor *at, UnitEntry *entry);

/* Moves `at` from the end of the entry's attributes to its next sibling. */
void unit_skip_children(Unit *unit, Cursor *at, const UnitEntry *entry);

/* The entry, for libdw. */
static inline Dwarf_Die unit_die(const Unit *unit, const UnitEntry *entry)
{
    return (Dwarf_Die){.addr = (void *)entry->start, .cu = unit->die.cu};
}
