/* Where functions start and end according to .eh_frame, which survives stripping. */
#pragma once

#include "symbols/elf_file.h"

/* A sorted array of AddressRange, for the caller to unref. */
GArray *frame_ranges_read(const ElfFile *file);
