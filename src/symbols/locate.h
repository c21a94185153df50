/* Finds the files that describe a binary, and checks that they match it. */
#pragma once

#include "symbols/binary.h"
#include "symbols/elf_file.h"

typedef struct {
    ElfFile *code;     /* the binary, or its debug file if only that is left */
    ElfFile *debug;    /* has DWARF, or at least a full symbol table; may be `code` or NULL */
    ElfFile *shared;   /* what dwz moved out of `debug`, or NULL */
    char *path;        /* that the binary had */
    char **debug_dirs; /* the user's, or NULL */
    char *warning;     /* why debug information is missing although there should be some, or NULL */
} BinaryFiles;

/* Fills the zeroed `files`, which the caller clears whatever the result. */
gboolean binary_files_locate(BinaryFiles *files, const BinaryIdentity *identity,
                             const BinarySearch *search, GError **error);
void binary_files_clear(BinaryFiles *files);
