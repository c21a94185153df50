/* What the commands that read recordings share: inputs, filters and warnings. */
#pragma once

#include "load/load.h"
#include "profile/query.h"

typedef struct {
    /* As typed. */
    char **inputs;
    char *metric, *by, *ranks, *pid, *thread, *region, *time;
    char **labels, **focus, **ignore, **hide;
    char **binaries, **debug_dirs, **source_maps, **source_dirs;
    gboolean full_names;
    /* The command may set these. */
    gboolean wants_findings;
    const char *inputs_help;
    const char *const *only; /* the shared options that it takes, up to NULL; else it takes all */
    /* Filled by reading_load(). */
    Filter filter;
    Profile *profile;
    Query *query;
} Reading;

void reading_clear(Reading *reading);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

/* Parses a command line that has the shared options, the command's `own` ones, and inputs. */
gboolean reading_parse(Reading *reading, int argc, char **argv, const GOptionEntry *own,
                       const char *summary, const char *description, GError **error);

gboolean reading_load(Reading *reading, KeepFlags keep, GError **error);

/* Loads one of the inputs of `all` by itself, with the options that were given for all. */
gboolean reading_load_one(Reading *reading, const Reading *all, guint index, GError **error);

/* The shared options and inputs, to repeat them. The list ends with NULL; the caller frees it. */
GPtrArray *reading_arguments(const Reading *reading);

/* Prints the warnings on stderr, and all notes from the index `notes_from` on. */
void print_warnings(const GPtrArray *notes, guint notes_from);
