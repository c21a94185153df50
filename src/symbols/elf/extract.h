/*
 * An extract is a copy of a binary that has holes wherever names do not need the bytes, such as in
 * the program's data. A recording's folder keeps extracts until its names are resolved.
 */
#pragma once

#include "symbols/elf/identity.h"

/* The name of the extract of this binary, or of its debug file. The caller frees it. */
char *extract_name(const BinaryIdentity *identity, gboolean is_debug_file);
/* Whether an entry of a folder has such a name. */
gboolean extract_has_name(const char *name);

typedef struct {
    guint64 offset, size;
} FileRange;

/* What the headers of a binary say. */
typedef struct {
    char *build_id, *debug_link; /* or NULL */
    gboolean has_dwarf;
} ElfOutline;

/* These do not map the file, so that it may shrink meanwhile. FALSE or NULL if it is no ELF file.
 */
gboolean elf_outline_read(int fd, ElfOutline *outline);
void elf_outline_clear(ElfOutline *outline);
/* The FileRanges of an extract, without sections of code over `most_code`. The last is the header.
 */
GArray *extract_ranges(int fd, guint64 most_code);
