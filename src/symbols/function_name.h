/* From a linker's symbol to the names that people read. Results are stored in `strings`. */
#pragma once

#include "symbols/binary.h"

/* Sets the frame's three names. `symbol` must live as long as they do. */
void name_from_symbol(SourceFrame *frame, const char *symbol, GStringChunk *strings);

/* Sets the frame's three names to `name`, which must live as long as they do. */
void name_verbatim(SourceFrame *frame, const char *name);

/* Sets the frame's three names to those of `named`. */
void name_copy(SourceFrame *frame, const SourceFrame *named);

/* Adds `suffix` to the name and to the full name. */
void name_append(SourceFrame *frame, const char *suffix, GStringChunk *strings);

/* `symbol` without what compilers add to copies of a function, such as ".isra.0.cold". */
const char *symbol_without_clone_suffix(const char *symbol, GStringChunk *strings);

/*
 * If `symbol` is the body of an OpenMP construct, the symbol of the function that it was cut
 * from, or "" if the compiler does not say. Otherwise NULL.
 */
const char *symbol_omp_parent(const char *symbol, GStringChunk *strings);
