/* MiniDebugInfo: the symbols that a stripped binary keeps as an xz-packed ELF file inside it. */
#pragma once

#include "symbols/elf_file.h"

/* A new reference. NULL if `binary` has none, and with an error if it cannot be read. */
ElfFile *mini_debug_open(const ElfFile *binary, GError **error);
