/* The one way from the rest of the agent to the hooks of MPI. */
#pragma once

#include <link.h>

/* Hooks the module's calls of MPI, if it has any. Call it as imports_redirect. */
void redirect_mpi_calls(const struct dl_phdr_info *module);
