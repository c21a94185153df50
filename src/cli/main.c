#include "base/error.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} Command;

static const Command commands[] = {
    {"run", command_run, "Run a program and record it"},
    {"check", command_check, "Run a program and find its leaks, heap misuse and races"},
    {"stat", command_stat, "Time a program over repeated runs, or compare two"},
    {"report", command_report, "Show a recording, or another tool's profile"},
    {"diff", command_diff, "Show what changed between two recordings"},
    {"scale", command_scale, "Show how runs of several sizes scale, and what stops them"},
    {"export", command_export, "Convert a recording for other tools"},
    {"top", command_top, "Watch a running job, or the whole host, as a live table"},
    {"stacks", command_stacks, "Show where every thread is, in a running job or a recording"},
    {"monitor", command_monitor, "Take the flags of prmon, and write its table and summary"},
    {"plot", command_plot, "Draw memory, CPU and I/O over time, with the flags of prmon_plot.py"},
    {"pprof", command_pprof, "Take the flags of pprof, and print in its layout"},
    {"symbolize", command_symbolize, "Turn addresses into functions, files and lines"},
    {NULL, NULL, NULL},
};

static void print_usage(FILE *out)
{
    fputs("Assay tells where a program's time and memory went.\n\n"
          "  assay run -- ./solver input      or: mpirun -n 8 assay run -- ./solver input\n"
          "  assay report\n\n"
          "Commands:\n",
          out);
    for (const Command *command = commands; command->name; command++)
        fprintf(out, "  %-11s %s\n", command->name, command->summary);
    fputs("\n'assay COMMAND --help' lists a command's options.\n", out);
}

/* GLib's help has an ellipsis, which it would print as '?' in the C locale. */
static void print_help(const char *text)
{
    g_auto(GStrv) pieces = g_strsplit(text, "\u2026", -1);
    g_autofree char *plain = g_strjoinv("...", pieces);
    fputs(plain, stdout);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return ERROR_USAGE;
    }
    const char *name = argv[1];
    if (g_str_equal(name, "--help") || g_str_equal(name, "-h") || g_str_equal(name, "help")) {
        print_usage(stdout);
        return 0;
    }
    if (g_str_equal(name, "--version")) {
        puts("assay " ASSAY_VERSION);
        return 0;
    }
    g_set_print_handler(print_help);
    for (const Command *command = commands; command->name; command++)
        if (g_str_equal(name, command->name))
            return command->run(argc - 1, argv + 1);
    complain("there is no command '%s'; 'assay --help' lists them", name);
    return ERROR_USAGE;
}
