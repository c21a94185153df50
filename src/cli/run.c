#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/conclude.h"
#include "cli/recording.h"
#include "collect/syscalls/tracing.h"
#include "proc/child.h"

#include <sys/wait.h>
#include <unistd.h>

#define DEFAULTS_VARIABLE "ASSAY_OPTIONS"
#define DEFAULT_RATE 250
#define MAX_RATE 10000
#define DEFAULT_STRING_LIMIT 32
#define MAX_STRING_LIMIT 65536
#define STATUS_TIMED_OUT 124

/* Starts zeroed. The texts are as typed, or NULL. */
typedef struct {
    char *output, *interval, *cpu, *rate, *event, *event_period, *heap, *limit_memory, *timeout;
    gboolean force, quiet;
    char *pid, *mpi, *syscalls, *string_limit;
    JoinTarget target;
    CollectOptions collector; /* points to `target`, and into argv */
} RunOptions;

/* Where each option that takes a text is kept. */
#define TEXTS_OF(options)                                                                         \
    {                                                                                             \
        &(options)->output, &(options)->interval, &(options)->cpu, &(options)->rate,              \
            &(options)->event, &(options)->event_period, &(options)->heap,                        \
            &(options)->limit_memory, &(options)->timeout, &(options)->pid, &(options)->syscalls, \
            &(options)->string_limit, &(options)->mpi                                             \
    }

static void drop(char **text)
{
    g_clear_pointer(text, g_free);
}

static void run_options_clear(RunOptions *options)
{
    char **texts[] = TEXTS_OF(options);
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        drop(texts[i]);
    g_clear_pointer(&options->collector.syscalls.names, g_hash_table_unref);
    target_clear(&options->target);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunOptions, run_options_clear)

/* Lists add up. */
static gboolean take_syscalls(G_GNUC_UNUSED const char *option, const char *list, gpointer data,
                              GError **error)
{
    RunOptions *options = data;
    g_autofree char *before = options->syscalls;
    options->syscalls = !list || (before && !*before) ? g_strdup("")
                        : before                      ? g_strjoin(",", before, list, NULL)
                                                      : g_strdup(list);
    g_autoptr(GHashTable) names = list ? selection_parse(list, error) : NULL;
    return !list || names;
}

static gboolean interpret_syscalls(RunOptions *options, GError **error)
{
    guint64 limit = DEFAULT_STRING_LIMIT;
    if (options->string_limit &&
        !g_ascii_string_to_unsigned(options->string_limit, 10, 0, MAX_STRING_LIMIT, &limit, NULL))
        return fail(error, ERROR_USAGE,
                    "--string-limit takes a number of bytes from 0 to %d; not '%s'",
                    MAX_STRING_LIMIT, options->string_limit);
    options->collector.syscalls.list = options->syscalls;
    options->collector.syscalls.string_limit = limit;
    if (options->syscalls && *options->syscalls)
        options->collector.syscalls.names = selection_parse(options->syscalls, NULL);
    return TRUE;
}

static gboolean interpret(RunOptions *options, GError **error)
{
    CollectOptions *collector = &options->collector;
    guint64 rate = DEFAULT_RATE;
    guint cpu = TRUE, mpi = TRUE, heap = HEAP_MODE_SAMPLED;
    if (!parse_choice("--cpu", options->cpu, "off|on", &cpu, error) ||
        !parse_choice("--mpi", options->mpi, "off|on", &mpi, error) ||
        !parse_choice("--heap", options->heap, "off|sampled|exact", &heap, error) ||
        (options->interval && !parse_interval(options->interval, &collector->interval_ns, error)) ||
        (options->rate && !parse_count("--rate", options->rate, MAX_RATE, &rate, error)) ||
        (options->event && !(collector->event = perf_find_event(options->event, error))) ||
        (options->event_period && !parse_count("--event-period", options->event_period, G_MAXINT64,
                                               &collector->event_period, error)))
        return FALSE;
    if (options->limit_memory &&
        !parse_size(options->limit_memory, &collector->memory_limit, error))
        return FALSE;
    if (options->limit_memory && !collector->memory_limit)
        return fail(error, ERROR_USAGE, "--limit-memory takes a size above 0, such as 2G");
    if (options->timeout && !parse_duration(options->timeout, &collector->timeout_ns, error))
        return FALSE;
    if (options->timeout && !collector->timeout_ns)
        return fail(error, ERROR_USAGE, "--timeout takes a time above 0, such as 10min");
    if (options->rate && !cpu)
        return fail(error, ERROR_USAGE, "--rate has no meaning with --cpu off; drop one of them");
    collector->cpu_period_ns = cpu ? NS_PER_SECOND / rate : 0;
    collector->rate_was_chosen = options->rate != NULL;
    collector->heap_mode = heap;
    collector->mpi = mpi;
    return interpret_syscalls(options, error);
}

static void announce_joining(const JoinTarget *target)
{
    g_autofree char *name = g_path_get_basename(target->command[0]);
    complain("watching %s (pid %d) until it ends; Ctrl-C stops the watch and leaves it running",
             name, target->pid);
}

static gboolean interpret_pid(RunOptions *options, GError **error)
{
    static const char needs_agent[] = "it needs Assay's agent, which is loaded only at the start";
    CollectOptions *collector = &options->collector;
    const struct {
        gboolean is_given;
        const char *option, *reason;
    } conflicts[] = {
        {options->heap && collector->heap_mode != HEAP_MODE_OFF, "--heap", needs_agent},
        {options->mpi && collector->mpi, "--mpi", needs_agent},
        {collector->trace, "--trace", needs_agent},
        {collector->calls, "--calls", needs_agent},
        {options->limit_memory != NULL, "--limit-memory", "a joined process is never killed"},
    };
    if (collector->command[0])
        return fail(error, ERROR_USAGE, "-p joins a program that runs already; drop -p, or '%s'",
                    collector->command[0]);
    for (gsize i = 0; i < G_N_ELEMENTS(conflicts); i++)
        if (conflicts[i].is_given)
            return fail(error, ERROR_USAGE,
                        "%s does not work with -p: %s; drop it, or start the program under "
                        "'assay run'",
                        conflicts[i].option, conflicts[i].reason);
    guint64 pid;
    if (!parse_count("-p", options->pid, G_MAXINT, &pid, error) ||
        !target_find(&options->target, pid, error))
        return FALSE;
    collector->target = &options->target;
    collector->command = options->target.command;
    collector->heap_mode = HEAP_MODE_OFF;
    collector->on_joined = options->quiet ? NULL : announce_joining;
    return TRUE;
}

/* Sets the options as typed, and the command. */
static gboolean read_words(RunOptions *options, int argc, char **argv, gboolean offers_help,
                           GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
         "Record here (default: assay-PROGRAM-RUNID)", "DIR"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &options->force, "Replace the run that DIR holds", NULL},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &options->quiet, "Print no summary", NULL},
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &options->pid,
         "Join this running process and its descendants, until it ends or Ctrl-C", "PID"},
        {"interval", 'i', 0, G_OPTION_ARG_FILENAME, &options->interval,
         "Between resource readings (default: 0.1, then longer)", "SECONDS"},
        {"cpu", 0, 0, G_OPTION_ARG_FILENAME, &options->cpu, "Sample CPU stacks (default: on)",
         "on|off"},
        {"rate", 0, 0, G_OPTION_ARG_FILENAME, &options->rate,
         "Samples for each CPU second (default: 250)", "HZ"},
        {"event", 0, 0, G_OPTION_ARG_FILENAME, &options->event,
         "Also sample cycles, cache-misses, page-faults...", "NAME"},
        {"event-period", 0, 0, G_OPTION_ARG_FILENAME, &options->event_period,
         "Events for each sample", "N"},
        {"heap", 0, 0, G_OPTION_ARG_FILENAME, &options->heap,
         "Record allocations (default: sampled)", "sampled|exact|off"},
        {"mpi", 0, 0, G_OPTION_ARG_FILENAME, &options->mpi,
         "Count MPI's calls and messages, and find who waits (default: on)", "on|off"},
        {"off-cpu", 0, 0, G_OPTION_ARG_NONE, &options->collector.off_cpu,
         "Also record where threads are blocked: locks, I/O, sleep", NULL},
        {"calls", 0, 0, G_OPTION_ARG_NONE, &options->collector.calls,
         "Also count calls, in code built with -pg or -finstrument-functions", NULL},
        {"syscalls", 0, G_OPTION_FLAG_OPTIONAL_ARG | G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK,
         take_syscalls,
         "Also trace system calls: all, or names, %file, %process, %network, %memory", "LIST"},
        {"string-limit", 0, 0, G_OPTION_ARG_FILENAME, &options->string_limit,
         "Bytes of their data to keep (default: 32)", "N"},
        {"trace", 0, 0, G_OPTION_ARG_NONE, &options->collector.trace,
         "Also record when each of libassay's regions ran", NULL},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &options->timeout,
         "End the job (with -p, the watch) after this long, and say where it was", "TIME"},
        {"limit-memory", 0, 0, G_OPTION_ARG_FILENAME, &options->limit_memory,
         "Kill the job past this much memory, and say what held it", "SIZE"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("{-- PROGRAM [ARGUMENT...] | -p PID}");
    g_option_context_set_summary(
        context,
        "Runs a program, records where its time and memory go, and prints a summary on stderr.");
    g_option_context_set_main_group(context, g_option_group_new(NULL, NULL, NULL, options, NULL));
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_strict_posix(context, TRUE);
    g_option_context_set_help_enabled(context, offers_help);
    g_option_context_set_description(context, DEFAULTS_VARIABLE
                                     " in the environment gives defaults for these options.");
    if (!g_option_context_parse(context, &argc, &argv, error))
        return FALSE;
    options->collector.command = argv + (g_strcmp0(argv[1], "--") == 0 ? 2 : 1);
    return TRUE;
}

/* The command of `defaults` is not to be used. */
static gboolean read_defaults(RunOptions *defaults, const char *text, GError **error)
{
    g_autofree char *line = g_strconcat("run ", text, NULL);
    g_auto(GStrv) words = NULL;
    int count;
    if (!g_shell_parse_argv(line, &count, &words, NULL))
        return fail(error, ERROR_USAGE, "it ends inside quotes or after a backslash");
    /* The parser drops words from its array without freeing them. */
    g_autofree char **borrowed = g_new(char *, count + 1);
    memcpy(borrowed, words, (count + 1) * sizeof *words);
    if (!read_words(defaults, count, borrowed, FALSE, error))
        return FALSE;
    if (defaults->collector.command[0])
        return fail(error, ERROR_USAGE, "'%s' is no option", defaults->collector.command[0]);
    if (defaults->pid)
        return fail(error, ERROR_USAGE, "-p belongs on the command line");
    if (defaults->output && !*defaults->output)
        return fail(error, ERROR_USAGE, "-o needs a folder's name, and this one is empty");
    return interpret(defaults, error);
}

/* A default gives way to whatever on the command line it would be an error with. */
static void drop_conflicts(RunOptions *defaults, const RunOptions *typed)
{
    if (typed->rate)
        drop(&defaults->cpu);
    if (g_strcmp0(typed->cpu, "off") == 0)
        drop(&defaults->rate);
    if (!typed->syscalls && !defaults->syscalls)
        drop(&defaults->string_limit);
    /* A period suits only the event that it was chosen for. */
    const char *event = typed->event ? typed->event : defaults->event;
    if (!event || (defaults->event && !g_str_equal(event, defaults->event)))
        drop(&defaults->event_period);
    if (typed->pid) {
        drop(&defaults->heap);
        drop(&defaults->mpi);
        drop(&defaults->limit_memory);
        defaults->collector.trace = defaults->collector.calls = FALSE;
    }
}

static void fill_in(RunOptions *options, RunOptions *defaults)
{
    char **texts[] = TEXTS_OF(options), **default_texts[] = TEXTS_OF(defaults);
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        if (!*texts[i])
            *texts[i] = g_steal_pointer(default_texts[i]);
    options->force |= defaults->force;
    options->quiet |= defaults->quiet;
    options->collector.off_cpu |= defaults->collector.off_cpu;
    options->collector.calls |= defaults->collector.calls;
    options->collector.trace |= defaults->collector.trace;
}

static gboolean add_defaults(RunOptions *options, GError **error)
{
    const char *text = g_getenv(DEFAULTS_VARIABLE);
    g_auto(RunOptions) defaults = {0};
    g_autoptr(GError) fault = NULL;
    if (!text)
        return TRUE;
    if (read_defaults(&defaults, text, &fault)) {
        drop_conflicts(&defaults, options);
        fill_in(options, &defaults);
        return TRUE;
    }
    /* A slip in a site's setting must not cost every job its turn. */
    if (!launcher_is_in_job(environ))
        return fail(error, ERROR_USAGE, "in " DEFAULTS_VARIABLE ": %s", fault->message);
    if (launcher_rank(environ).rank == 0)
        complain("ignoring all of " DEFAULTS_VARIABLE ": %s", fault->message);
    return TRUE;
}

/* In a job, defaults that make no sense are no error: they are named on stderr, and left out. */
static gboolean run_options_parse(RunOptions *options, int argc, char **argv, GError **error)
{
    g_set_prgname("assay run");
    if (!read_words(options, argc, argv, TRUE, error) || !add_defaults(options, error) ||
        !interpret(options, error))
        return FALSE;
    if (options->event_period && !options->event)
        return fail(error, ERROR_USAGE, "--event-period needs --event");
    if (options->string_limit && !options->syscalls)
        return fail(error, ERROR_USAGE, "--string-limit needs --syscalls");
    options->collector.warns_of_memory = !options->quiet;
    if (options->pid)
        return interpret_pid(options, error);
    return options->collector.command[0] ||
           fail(error, ERROR_USAGE, "give a program to run, as in 'assay run -- ./solver input'");
}

static char *describe_failure(const Outcome *outcome)
{
    g_autofree char *memory = format_size(outcome->killed_at_memory);
    if (outcome->killed_at_memory)
        return g_strdup_printf("was killed at %s, past --limit-memory", memory);
    return describe_wait_status(outcome->wait_status);
}

/* The launcher may kill the other ranks as soon as we exit, and then nobody prints a summary. */
static void announce_failure(const Folder *folder, const Outcome *outcome)
{
    /* Ranks that the launcher is stopping would bury the one that failed. */
    int status = outcome->wait_status;
    if (!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM))
        return;
    if (outcome->has_crash && folder_claim_crash(folder))
        conclude_crash(folder, outcome);
    g_autofree char *word = text_shell_word(folder->path), *how = describe_failure(outcome);
    complain("rank %u %s; for the job so far: assay report %s", folder->rank.rank, how, word);
}

static void conclude(const RunOptions *options, Folder *folder, const Outcome *outcome)
{
    if (!folder_finish(folder, outcome->timed_out)) {
        if (folder->path && outcome->timed_out)
            folder_await_release(folder);
        else if (folder->path && !options->quiet)
            announce_failure(folder, outcome);
        return;
    }

    /* Now that the recording is safe, the user may cut the rest short. */
    signal_set_blocked(SIGINT, FALSE);
    conclude_recording(folder, outcome, options->quiet);
    if (outcome->timed_out && folder->rank.count > 1 && !options->pid)
        launcher_abort(STATUS_TIMED_OUT);
    folder_release_peers(folder);
}

int command_run(int argc, char **argv)
{
    self_guard_standard_descriptors();
    g_auto(RunOptions) options = {0};
    g_auto(Folder) folder = {0};
    g_autoptr(GError) error = NULL;
    if (!run_options_parse(&options, argc, argv, &error))
        return error_exit_status(error);
    Outcome outcome;
    int status =
        record_program(&options.collector, options.output, options.force, &folder, &outcome);
    if (status)
        return status;
    conclude(&options, &folder, &outcome);
    g_strfreev(outcome.binaries);
    return outcome.timed_out ? STATUS_TIMED_OUT : self_end_alike(outcome.wait_status);
}
