/* Who ran what, and how it ended. The profile owns all of it. */
#pragma once

#include "profile/account.h"
#include "profile/code.h"
#include "profile/defect.h"

#define NO_RANK (-1)

typedef enum {
    ENDING_UNKNOWN, /* the recording stops first */
    ENDING_RUNNING,
    ENDING_EXITED,
    ENDING_SIGNALLED,
    ENDING_LAST_SEEN,
    ENDING_LEFT_RUNNING,
} EndingKind;

typedef struct {
    EndingKind kind;
    int code;
    gboolean core_dumped;
    gboolean killed_by_parent;
} Ending;

typedef enum {
    STOP_NONE,
    STOP_TERMINATED, /* by a SIGTERM from outside */
    STOP_TIMED_OUT,
} StopReason;

/* Why the scheduler sent the SIGTERM. */
typedef enum {
    CAUSE_UNKNOWN,
    CAUSE_TIME_LIMIT,
    CAUSE_CANCELLED,
    CAUSE_REQUEUED,
    CAUSE_PREEMPTED,
    CAUSE_NODE_FAILURE,
    CAUSE_COUNT,
} StopCause;

/* As the scheduler spells it. Each is NULL if it is not known; outside a batch job, all are. */
typedef struct {
    const char *scheduler, *id, *name, *user, *step, *array_id, *array_task, *restarts;
} JobFacts;

/* What an input holds. Views and formats say in the same terms what they need. */
typedef enum {
    HOLDS_COSTS = 1,        /* of functions, at least by pair of caller and callee */
    HOLDS_STACKS = 2,       /* whole ones; without this each sample has one location */
    HOLDS_RESOURCES = 4,    /* the kernel's figures over time */
    HOLDS_TIMES = 8,        /* so that a range of time can be chosen */
    HOLDS_EVERY_EVENT = 16, /* another tool counted all, unless a metric says otherwise */
    HOLDS_RUN = 32,         /* processes, threads, endings and the rest of an `assay run` */
} Contents;

#define RECORDING_CONTENTS (HOLDS_COSTS | HOLDS_STACKS | HOLDS_RESOURCES | HOLDS_TIMES | HOLDS_RUN)

/* One launch of a job. */
typedef struct {
    const char *path;   /* the input that it came from */
    const char *format; /* of another tool's file, such as "massif"; NULL for one of ours */
    Contents contents;
    const char *folder;   /* NULL for another tool's file */
    const char *run_id;   /* NULL if lost */
    gint64 start_unix_ns; /* 0 if lost */
    guint64 duration_ns;  /* up to which there is data */
    guint32 rank_count;
    GArray *missing_ranks; /* see base/ranges.h; NULL if there are none */
    GPtrArray *collectors;
    GArray *uses; /* of guint8, by location: whether that is in a module, and in its stacks */
} Recording;

/* Something beside the CPUs that a collector reads, such as a GPU. */
typedef struct {
    const char *name;
    Account account; /* it has only series */
} Device;

/* One `assay run`, and the process tree under it. */
typedef struct {
    Recording *recording;
    const char *path;
    const char *host;  /* NULL if lost */
    char **command;    /* empty if lost */
    const char *event; /* the metric that --event brought, or NULL */
    gint64 rank;
    guint32 pid;             /* its own; 0 if lost */
    guint64 start_ticks;     /* by which /proc tells it from a later one of that pid */
    guint32 cpus, page_size; /* 0 if unknown */
    guint64 last_ns;         /* up to which there is data */
    guint64 drained_ns;      /* its last look into the segments, up to a stop or the range's end */
    guint64 resolution_ns;   /* see query_resolution() */
    gint64 clock_ahead_ns;   /* of the other ranks' clocks; its times are corrected by this */
    Ending ending;
    gboolean is_traced;
    const char *syscalls;      /* the LIST of --syscalls, empty for all; NULL without it */
    guint64 unlogged_syscalls; /* lines that its log lacks */
    guint64 dropped_slices;    /* that its trace lacks */
    gboolean is_joined;        /* with -p */
    gboolean counts_calls;
    Engine engine; /* ENGINE_NATIVE also where the run was no check */
    CheckSettings check;
    StopReason stop_reason;
    guint64 stop_ns;      /* if there is a reason */
    StopCause stop_cause; /* one rank may know it for all */
    JobFacts job;
    Account account;
    GPtrArray *processes, *devices;

    /* Each of these is 0 or NULL where there is none, or it is not known. */
    guint64 host_memory, memory_limit;
    const char *memory_limit_source;
    guint64 killed_at_memory;     /* for passing --limit-memory */
    guint64 highest_memory;       /* of its processes together, within the range of time */
    guint64 highest_limited;      /* the same, of the part that `memory_limit` covers */
    guint64 scan_ns, scan_memory; /* of the scan behind `resident` */
    guint64 scan_wanted_ns;       /* that scan is to show this time; 0 for its own peak */
    guint64 out_of_memory_kills;  /* NOT_MEASURED if the kernel does not say */
    const char *cpu_list;         /* which its `cpus` are; see base/ranges.h */
    guint64 cpu_quota;            /* of its cgroup: nanoseconds in each second */
    guint64 throttled_ns;         /* by that quota; NOT_MEASURED if it is not known */
} Collector;

typedef struct Process {
    Collector *collector;
    const struct Process *parent; /* or NULL */
    guint32 pid;                  /* 0 if lost */
    gint64 rank;
    char **command;
    Ending ending;
    Account account;
    gboolean is_fork;         /* it never ran a program of its own */
    gboolean ranks_escaped;   /* it is a launcher whose ranks ran outside the tree */
    guint64 peak_rss_at_most; /* 0 unless the account's peak may be too low */
    GPtrArray *images;        /* in order of time */
} Process;

typedef enum {
    WATCH_AGENT,
    WATCH_OUTSIDE,
    WATCH_NONE,
} Watch;

/* An image's place in MPI. */
typedef struct {
    gboolean is_started; /* it was seen to call MPI_Init; else the rest is 0 */
    gboolean is_thread_multiple;
    gint64 rank;  /* NO_RANK if the ABI is not known, so that there are only calls and times */
    guint32 size; /* then 0 */
    const char *library, *launch;           /* or NULL */
    guint64 init_end_ns, finalize_start_ns; /* NOT_MEASURED if it did not get there */
} MpiWorld;

/* What a process runs between a fork or exec and the next exec or its end. */
typedef struct Image {
    Process *process;
    const char *executable; /* NULL if lost */
    guint64 start_ns, end_ns;
    Watch watch;
    gboolean heap_measured;
    gboolean has_calls; /* that were counted, at any time */
    guint64 heap_peak_ns;
    const char *refusal;       /* why the agent was kept from it, or NULL */
    const char *child_refusal; /* the same for a child that may have no process here */
    MpiWorld mpi;
    struct MpiState *mpi_state; /* or NULL; see mpi_state.h */
} Image;

typedef struct {
    guint32 index; /* in Profile.threads */
    guint32 tid;
    Image *image;
    const char *name; /* or NULL */
    guint64 start_ns, end_ns, cpu_ns;
    guint64 sampled_ns; /* the CPU time of its samples; only with KEEP_ONLY_LATEST */
    /* Where it was last seen, and when; if blocked, since when. */
    guint32 last_stack;    /* 0: it ran, and no stack was taken */
    guint64 last_stack_ns; /* NOT_MEASURED: it was never seen */
} Thread;

typedef struct {
    guint32 call; /* equal for those of one call, and rising from the leaf */
    const Location *location;
    guint32 frame;            /* of that location */
    const char *name, *value; /* the value is NULL if it is not known */
} Argument;

/* A fault that ended a process. */
typedef struct {
    const Process *process;
    const Thread *thread; /* NULL if all that is known is the signal by which the process ended */
    guint64 time_ns;
    int signal, code; /* for MPI_Abort, 0 and its status */
    guint64 address;  /* NOT_MEASURED if there is none */
    guint32 sender;   /* the pid, if another process sent the signal */
    gboolean is_overflow;
    gboolean is_suspected; /* the program's handler took it, and we did not see how that ended */
    guint32 stack;
    guint32 depth;                   /* with the frames of a [gap] */
    const char *message, *exception; /* or NULL */
    GArray *arguments;
} Crash;

gboolean crash_is_at_null(const Crash *crash);
