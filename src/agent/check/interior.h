/* Pointers into a block that are the usual way to hold it. These are the kinds that memcheck knows.
 */
#pragma once

#include "agent/check/procfs.h"

#pragma GCC visibility push(hidden)

/* `block` is readable. */
bool interior_pointer_is_owner(uintptr_t pointer, Range block, const Maps *maps);

#pragma GCC visibility pop
