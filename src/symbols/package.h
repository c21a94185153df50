/* A .dwp file: the split units of a whole binary, with an index. For one thread at a time. */
#pragma once

#include "symbols/elf_file.h"

typedef struct Package Package;

/* NULL if `path` is no package. */
Package *package_open(const char *path);
void package_free(Package *package);

/*
 * Narrows the package's sections to the unit with this ID, so that it reads as that unit's .dwo
 * file until the next call. The file belongs to `package`. NULL if it lacks the unit.
 */
ElfFile *package_select(Package *package, guint64 id);
