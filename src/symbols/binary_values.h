/* What a Binary lends to the code that reads arguments. */
#pragma once

#include "symbols/debug_info.h"

/* The binary's DWARF with its location lists, or NULL. It belongs to `binary`. */
DebugInfo *binary_value_info(Binary *binary);
