/* Hooks for the program's own mmap, mremap, munmap and sbrk. */
#pragma once

#include "agent/imports.h"

enum {
    IMPORT_MMAP,
    IMPORT_MMAP64,
    IMPORT_MUNMAP,
    IMPORT_MREMAP,
    IMPORT_SBRK,
    MAPPING_IMPORTS,
};

extern Import mapping_imports[MAPPING_IMPORTS] __attribute__((visibility("hidden")));
