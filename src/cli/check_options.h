/* The command line of `assay check`. */
#pragma once

#include "collect/collector.h"

typedef struct {
    char *output, *log_file;
    gboolean force, quiet, shows_suppressions;
    int error_status;
    Assay__Check check;
    CollectorOptions collector; /* points to `check`, and into argv */
} CheckOptions;

gboolean check_options_parse(CheckOptions *options, int argc, char **argv, GError **error);
void check_options_clear(CheckOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CheckOptions, check_options_clear)

/* The name that --log-file gives, for the caller to free. */
char *log_file_name(const char *pattern, guint32 pid, GError **error);
