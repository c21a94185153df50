/* Writes a variable's value as its type and language would have it. */
#pragma once

#include "symbols/call_frame.h"

/* For the caller to free. NULL if it is not known; "..." unless it is a scalar of up to a word. */
char *value_text(const CallFrame *frame, Dwarf_Die *variable);
