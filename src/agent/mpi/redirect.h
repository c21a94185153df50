/* The one way from the rest of the agent to the hooks of MPI. */
#pragma once

#include <link.h>
#include <stdbool.h>

/*
 * Hooks the module's calls of MPI, if it has any. Call it as imports_redirect. A module that
 * `may_bind_deep` may prefer its own libraries to the global ones.
 */
void redirect_mpi_calls(const struct dl_phdr_info *module, bool may_bind_deep);
