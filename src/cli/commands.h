/* Each command takes its own name as argv[0] and returns the exit status. */
#pragma once

int command_run(int argc, char **argv);
int command_check(int argc, char **argv);
int command_stat(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_export(int argc, char **argv);
int command_top(int argc, char **argv);
int command_stacks(int argc, char **argv);
int command_symbolize(int argc, char **argv);
int command_plot(int argc, char **argv);
int command_pprof(int argc, char **argv);
int command_monitor(int argc, char **argv);
