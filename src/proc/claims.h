/*
 * Lets the watchers of one job's ranks agree on which of them counts a file. A claim is a name
 * among the host's abstract sockets: nothing is sent, and the kernel frees the name if its holder
 * dies.
 */
#pragma once

#include "proc/ram_files.h"

/* A descriptor that holds the claim until it is closed; -1 if it cannot be had. */
int claim_take(const char *job, RamFileId id);
gboolean claim_is_taken(const char *job, RamFileId id);
