#pragma once

#include "regions/table.h"

#pragma GCC visibility push(hidden)

/* As MPI or the launcher gives it; 0 if neither does. */
int report_own_rank(void);

/* If `result` is not 0, warns with errno that the file could not be written. */
void report_failure(int result, const char *path);

#pragma GCC visibility pop
