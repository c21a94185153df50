/* The commands, and what they share in reading their words and ending their output. */
#pragma once

#include <glib.h>
#include <stdio.h>
#include <sys/types.h>

/* Exits after --help. `tables` ends with NULL. */
gboolean parse_command_line(int argc, char **argv, const GOptionEntry *const *tables,
                            const char *summary, const char *description, GError **error);

/* 0 unless the one input is a number. A folder of that name counts only if no process has it. */
pid_t pid_of_inputs(char **inputs);

/* Leaves `*number` as it is for NULL. `wanted` starts the message: "--pid takes a process's
 * number". */
gboolean parse_count_option(const char *text, guint least, guint most, const char *wanted,
                            guint *number, GError **error);

/* For ViewRequest, from the value of --limit or NULL. */
gboolean parse_limit(const char *text, int *limit, GError **error);

/* Closes `file`, and fails if anything written to it was lost. */
gboolean finish_output(FILE *file, const char *name, GError **error);

/* Each command takes its own name as argv[0] and returns the exit status. */
int command_run(int argc, char **argv);
int command_check(int argc, char **argv);
int command_stat(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_scale(int argc, char **argv);
int command_export(int argc, char **argv);
int command_top(int argc, char **argv);
int command_stacks(int argc, char **argv);
int command_symbolize(int argc, char **argv);
int command_plot(int argc, char **argv);
int command_pprof(int argc, char **argv);
int command_monitor(int argc, char **argv);
