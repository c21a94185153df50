#include "collect/launch/plan.h"

#include "agent/exec/admission.h"
#include "base/error.h"
#include "proc/child.h"
#include "proc/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

/* Periods are prime, so as not to fall in step with a loop. */
static const PerfEventKind kinds[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 10000019},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 10000019},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, 100003},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 50021},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 2000003},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 50021},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 101},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, 101},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1},
};

const PerfEventKind *perf_find_event(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_equal(name, kinds[i].name))
            return &kinds[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", kinds[i].name);
    }
    fail(error, ERROR_USAGE, "there is no event '%s'; choose from %s", name, names->str);
    return NULL;
}

/* NULL if this process may sample the event; else the reason, for the caller to free. */
static char *perf_refusal(guint32 type, guint64 config)
{
    struct perf_event_attr attributes = user_perf_event(type, config, G_MAXINT32);
    attributes.disabled = 1;
    int fd = perf_open(&attributes, 0);
    if (fd < 0)
        return perf_explain(errno);
    close(fd);
    return NULL;
}

/* Returns the message if the rate is refused. */
static char *plan_rate(const CollectOptions *options, AgentSettings *settings)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    settings->cpu_period_ns = options->cpu_period_ns;
    if (!options->cpu_period_ns || options->target ||
        options->cpu_period_ns >= (guint64)tick.tv_nsec * 99 / 100)
        return NULL;
    g_autofree char *refusal = options->rate_was_chosen
                                   ? perf_refusal(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK)
                                   : NULL;
    settings->cpu_by_perf = options->rate_was_chosen && !refusal;
    if (!settings->cpu_by_perf)
        settings->cpu_period_ns = tick.tv_nsec;
    return refusal ? g_strdup_printf("--rate is held to the kernel's tick of %.0f Hz: %s.",
                                     1e9 / tick.tv_nsec, refusal)
                   : NULL;
}

static char *plan_event(const CollectOptions *options, AgentSettings *settings)
{
    const PerfEventKind *event = options->event;
    g_autofree char *refusal = perf_refusal(event->type, event->config);
    if (refusal)
        return g_strdup_printf("--event %s is not measured: %s.", event->name, refusal);
    settings->event_type = event->type;
    settings->event_config = event->config;
    settings->event_period = options->event_period ? options->event_period : event->period;
    return NULL;
}

static guint64 plan_checks(const Assay__Check *check)
{
    if (!check || check->engine != ASSAY__CHECK__ENGINE__NATIVE)
        return 0;
    return CHECK_MISUSE | (check->leaks ? CHECK_LEAKS : 0) | (check->guard ? CHECK_GUARD : 0) |
           (check->track_fds ? CHECK_DESCRIPTORS : 0);
}

Plan plan_measurement(const CollectOptions *options, guint64 channel)
{
    Plan plan = {.settings = {.channel = channel,
                              .heap_mode = options->heap_mode,
                              .trace = options->trace,
                              .calls = options->calls,
                              .mpi = options->mpi,
                              .checks = plan_checks(options->check)},
                 .refusals = {{"rate-denied", NULL}, {"event-denied", NULL}}};
    plan.refusals[0].text = plan_rate(options, &plan.settings);
    /* A tracer's stops would pass for a lack of cores. */
    plan.settings.avoids_lockstep =
        options->cpu_period_ns && !plan.settings.cpu_by_perf && !options->syscalls.list;
    if (options->event)
        plan.refusals[1].text = plan_event(options, &plan.settings);
    /* It would double the cost of each process in a script whose calls alone are asked for. */
    plan.loads_agent = !options->target &&
                       (!options->syscalls.list || options->cpu_period_ns || options->heap_mode ||
                        options->event || options->trace || options->calls);
    return plan;
}

void plan_clear(Plan *plan)
{
    for (gsize i = 0; i < G_N_ELEMENTS(plan->refusals); i++)
        g_free(plan->refusals[i].text);
}

static char **prepend(char **environment, const char *name, const char *value)
{
    const char *before = g_environ_getenv(environment, name);
    g_autofree char *joined = g_strjoin(":", value, before && *before ? before : NULL, NULL);
    return g_environ_setenv(environment, name, joined, TRUE);
}

/* Ours, less the agent of an Assay around us, which may be another build. */
static char **bare_environment(void)
{
    g_autofree void *room = g_malloc(admission_room(environ));
    return g_strdupv(admission_strip(environ, room));
}

static char *encode(const AgentSettings *settings)
{
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(settings->fields); i++)
        g_string_append_printf(text, "%s%" G_GUINT64_FORMAT, i ? ":" : "", settings->fields[i]);
    return g_string_free(text, FALSE);
}

char **plan_environment(const AgentSettings *settings, const char *program, AgentFate *fate,
                        GError **error)
{
    g_autofree char *folder = self_library_path(settings->checks  ? "check"
                                                : settings->calls ? "calls"
                                                                  : "");
    g_autofree char *agent = g_build_filename(folder, AGENT_FILE_NAME, NULL);
    if (access(agent, R_OK) != 0) {
        fail(error, ERROR_START, "cannot read the agent %s: %s; keep bin/ and lib/ side by side",
             agent, g_strerror(errno));
        return NULL;
    }
    if (strpbrk(folder, ":;$")) {
        fail(error, ERROR_START,
             "the loader cannot take the agent from %s; move Assay to a path without ':', ';' or "
             "'$'",
             folder);
        return NULL;
    }
    g_autofree char *encoded = encode(settings);
    char **environment = g_environ_setenv(bare_environment(), AGENT_VARIABLE, encoded, TRUE);
    /* LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not. */
    gboolean is_by_name = strchr(folder, ' ') != NULL;
    if (is_by_name)
        environment = prepend(environment, "LD_LIBRARY_PATH", folder);
    environment = prepend(environment, "LD_PRELOAD", is_by_name ? AGENT_FILE_NAME : agent);
    *fate = admission_decide((ExecTarget){AT_FDCWD, program, true}, environment, settings->channel);
    if (!agent_is_withheld(*fate))
        return environment;
    g_strfreev(environment);
    return bare_environment();
}
