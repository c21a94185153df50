/* The LIST of --syscalls: a set of names, and the seccomp filter that stops only those calls. */
#pragma once

#include <glib.h>

/* Fails with ERROR_USAGE. */
GHashTable *selection_parse(const char *list, GError **error);

/* For the calling process and its descendants, for good. Returns whether the kernel took it. */
gboolean selection_load_filter(GHashTable *names);

/* An interned string; "syscall_N" for a call that is newer than libseccomp. */
const char *selection_call_name(guint32 architecture, int number);
