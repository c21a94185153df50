/* Takes the stack of every thread in a process tree that need not be ours, and lets it run on. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/*
 * Writes them as a recording to `fd`, which it takes over. Fails if it could read none. `binaries`
 * takes stand-ins for the binaries that it met, for the caller to free.
 */
gboolean snapshot_take(pid_t root, int fd, char ***binaries, GError **error);
