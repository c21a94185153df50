/* Recognises spin loops by the instruction with which they rest the CPU. */
#pragma once

#include "symbols/elf_file.h"

/* FALSE for a debug file, and for a file of another architecture. */
gboolean spin_is_in(const ElfFile *file, AddressRange function);
