/* Names functions from their DWARF entries. */
#pragma once

#include "symbols/binary.h"
#include "symbols/die.h"

typedef enum {
    LANGUAGE_PLAIN, /* C, assembly and all others whose names have no scopes */
    LANGUAGE_CXX,
    LANGUAGE_FORTRAN,
} Language;

/* The language of the entry's unit, or `otherwise` if that names none, as with dwz. */
Language die_language(Dwarf_Die *die, Language otherwise);

/* The language in which the entry was declared, which after LTO is not its unit's. */
Language die_source_language(Dwarf_Die *die);

/* NULL if it has none. */
const char *die_linkage_name(Dwarf_Die *die);

/* Sets the frame's three names, stored in the reader's strings. FALSE if the entry has no name. */
gboolean die_name_function(DieReader *reader, Dwarf_Die *function, Language language,
                           SourceFrame *frame);
