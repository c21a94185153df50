/* The stubs through which a binary calls into others. Linkers give them no symbols. */
#pragma once

#include "symbols/symbol_table.h"

typedef struct {
    AddressRange range;
    const char *target; /* a symbol's name; lives as long as the file and the symbol table */
} PltStub;

/* A sorted array of PltStub, for the caller to unref. Empty for a file of another architecture. */
GArray *plt_read(const ElfFile *file, const SymbolTable *symbols);
