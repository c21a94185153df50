/* Reads a variable of a stopped call from where DWARF says that it is. */
#pragma once

#include "symbols/call_frame.h"

/* `size` is 1 to 8 bytes. Fails unless every one of them is known. */
gboolean location_read(const CallFrame *frame, Dwarf_Die *variable, guint size, guint64 *value);
