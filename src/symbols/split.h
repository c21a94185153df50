/* Finds what -gsplit-dwarf moved out of a binary's units. For one thread at a time. */
#pragma once

#include "symbols/dwarf_file.h"
#include "symbols/locate.h"

typedef struct SplitFinder SplitFinder;

/* `files` must outlive it. */
SplitFinder *split_finder_new(const BinaryFiles *files);
void split_finder_free(SplitFinder *finder);

/*
 * If `skeleton` is one, sets `unit` to its split unit and returns the file that has it, which the
 * caller frees before the next call. Otherwise, or if no file has it, NULL.
 */
DwarfFile *split_finder_open(SplitFinder *finder, Dwarf_Die *skeleton, Dwarf_Die *unit);

/* One line on a unit that was not found, or NULL. It belongs to `finder`. */
const char *split_finder_warning(const SplitFinder *finder);
