/* Names the functions that compilers make of the bodies of OpenMP constructs. */
#pragma once

#include "symbols/die_name.h"
#include "symbols/scopes.h"

gboolean omp_is_region(DieReader *reader, Dwarf_Die *function);

/* Sets the frame's names, as in "step [omp region solver.c:42]", and where it is declared. */
void omp_name_region(DieReader *reader, Scope *region, Language language, SourceFrame *frame);
