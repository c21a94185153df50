/* Follows pointers from the roots, and reports every live block in one of memcheck's four classes.
 */
#pragma once

#include "agent/check/census.h"
#include "agent/check/world.h"

#pragma GCC visibility push(hidden)

/* False if it could not; the reason is reported. */
bool leaks_search(const Census *census, World world);

#pragma GCC visibility pop
