/* The parameters of a function or of an inlined call, as its source declares them. */
#pragma once

#include "symbols/die.h"

typedef struct {
    char *name;
    Dwarf_Die die; /* this copy's entry; its `addr` is NULL if the compiler has left that out */
} Parameter;

/* An array of Parameter for the caller to unref, without unnamed and compiler-made ones. */
GArray *parameters_of(DieReader *reader, Dwarf_Die *function);
