/* The tracer: a process of its own, since the calls in a filter fail as soon as it is gone. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
    GHashTable *names; /* NULL: all calls */
    guint string_limit;
    gboolean has_agent, has_samples;
    guint64 start_ns;
    int file;      /* to record in */
    int collector; /* a socket. We send an errno once we trace, and another once all is written */
    /* Either a socket to the program, which sends its pid and later whether it has the filter... */
    int program;
    pid_t joined; /* ...or the root of a running tree. */
} TracerSettings;

/* Records until the last tracee ends, or the collector shuts its socket and sends SIGALRM. */
G_GNUC_NORETURN void tracer_run(const TracerSettings *settings);
