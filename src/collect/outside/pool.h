/* Tells the idle members of a pool of processes from those that wait for input. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/*
 * Whether a blocked thread awaits a task or a result. It does if it reads a pipe or a Unix socket
 * other than its standard input, in a process whose parent or child runs the same program. It also
 * does at a pipe from a parent or child that it answers, or from a parent that has more like it.
 */
gboolean pool_member_is_idle(pid_t pid, pid_t tid);
