/* What will be measured: what the user asked for, less what this machine refuses. */
#pragma once

#include "agent/shared/settings.h"
#include "proc/proc.h"
#include "recording.pb-c.h"

/* The running process that `assay run -p` joins. */
typedef struct {
    pid_t pid;
    ProcStat stat; /* its start tells it from a later process with the same pid */
    char **command;
} JoinTarget;

/* Fails with ERROR_START unless `pid` is a live process that can be watched. */
gboolean target_find(JoinTarget *target, pid_t pid, GError **error);
void target_clear(JoinTarget *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JoinTarget, target_clear)

/* One that --event offers. */
typedef struct {
    const char *name;
    guint32 type;
    guint64 config;
    guint64 period; /* gives a few hundred samples a second in a program that is busy with it */
} PerfEventKind;

/* Fails with a list of the known names. */
const PerfEventKind *perf_find_event(const char *name, GError **error);

typedef struct {
    char **command;
    const JoinTarget *target; /* NULL unless it runs already */
    /* If not NULL, called once the target is being measured. */
    void (*on_joined)(const JoinTarget *target);
    guint64 interval_ns;   /* between stored resource readings; 0: longer as the run ages */
    guint64 cpu_period_ns; /* 0: no CPU samples */
    gboolean rate_was_chosen;
    HeapMode heap_mode;
    const PerfEventKind *event; /* may be NULL */
    guint64 event_period;
    guint64 memory_limit; /* at which to kill the job; 0: none */
    guint64 timeout_ns;   /* 0: none */
    gboolean off_cpu, trace;
    gboolean calls, mpi;
    struct {
        const char *list;  /* NULL: not traced; empty: all of them */
        GHashTable *names; /* of a list that is not empty */
        guint string_limit;
    } syscalls;
    gboolean warns_of_memory; /* in a batch job, near the limit */
    Assay__Check *check;      /* NULL but for `assay check` */
} CollectOptions;

typedef struct {
    AgentSettings settings;
    gboolean loads_agent;
    struct {
        const char *code;
        char *text; /* NULL if nothing was refused */
    } refusals[2];  /* of --rate and of --event */
} Plan;

Plan plan_measurement(const CollectOptions *options, guint64 channel);
void plan_clear(Plan *plan);

/* Our own environment, with what makes `program` load the agent, unless `fate` says it cannot. */
char **plan_environment(const AgentSettings *settings, const char *program, AgentFate *fate,
                        GError **error);
