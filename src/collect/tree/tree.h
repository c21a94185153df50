/* All the processes under this collector, as their agents and /proc tell of them. */
#pragma once

#include "collect/launch/plan.h"
#include "collect/segment/listener.h"
#include "collect/tree/process.h"

typedef struct {
    gboolean off_cpu;
    gboolean was_stopped; /* the caller sets this when we have been continued */
    guint64 paid_ns;      /* until when its CPU time so far uses up its share of a core */
    guint64 due_ns;       /* of the next look of its own; G_MAXUINT64 if it needs none */
    guint eager_looks;    /* that are left */
} ThreadSchedule;

typedef struct {
    Watcher watcher; /* its rows are TreeProcesses; those that are gone stay until a later flush */
    Journal *journal;
    const AgentSettings *settings;
    Listener *listener; /* NULL if the tree was joined */
    GHashTable *ranks;  /* that were seen */
    guint rank_count;
    guint32 last_id;
    GArray *events;         /* read from segments, not yet acted on */
    guint64 peak_rss;       /* of the largest process */
    guint64 peak_anonymous; /* likewise */
    guint64 most_tried;     /* the highest memory at any scan, whatever that found */
    Census *census;
    guint64 outside_limit;     /* the part of the census that the job's limit leaves out */
    guint64 huge_bytes_before; /* the host's, at the start */
    Gauge reaped;              /* of the child with the highest RSS, and all that it had reaped */
    guint64 living_memory;     /* the tree's, at the last look in which the program had any */
    guint64 living_files;      /* the census's part of that */
    guint64 unseen_gain;       /* by which the program's last spike passed the look before it */
    gboolean has_reaper;       /* a process without an agent was seen to reap a child */

    ThreadSchedule threads;
    Assay__Reading stored; /* the tree's latest */
    guint64 stored_ns;
    Budget look_budget, pss_budget, settled_pss_budget, limit_budget, scan_budget;
    guint64 last_scanned, most_scanned; /* the tree's memory at those scans */
    guint64 last_ceded;                 /* what other ranks counted for it at the last */

    gboolean is_joined; /* the rest is for such a tree only */
    ProcUsage before;   /* by the time of joining */
    ProcUsage gone;     /* since then, by each process itself that is now gone */
    gboolean has_exits; /* that the next catching up will take in */
} ProcessTree;

/* Borrows its arguments. `job` is as for census_new(). */
ProcessTree *tree_new(Journal *journal, const AgentSettings *settings, Listener *listener,
                      pid_t program, char **command, AgentFate fate, guint64 start_ns,
                      const char *job);
/* For the tree under a process that runs already. We only ever read it. */
ProcessTree *tree_join(Journal *journal, const AgentSettings *settings, const JoinTarget *target,
                       guint64 start_ns);
void tree_free(ProcessTree *tree);

/* The process that was launched or joined. */
static inline TreeProcess *tree_root(const ProcessTree *tree)
{
    return (TreeProcess *)tree->watcher.root;
}

/* For the listener. */
void tree_agent_registered(ProcessTree *tree, pid_t pid, SegmentView *segment);

/* Takes in what the agents have said, and looks at the processes whose image is in doubt. */
void tree_catch_up(ProcessTree *tree);

/* When that should be called again to settle such a doubt; G_MAXUINT64 if there is none. */
guint64 tree_next_check_ns(const ProcessTree *tree, guint64 now);

/* Catches up, finds new processes in /proc, and reads everyone's cheap counters. */
void tree_look(ProcessTree *tree);

/* Reaps a child that has ended. Returns FALSE if the watcher excludes it. */
gboolean tree_reap(ProcessTree *tree, pid_t pid, int *status, struct rusage *usage);

/* Signals all that ran at the latest look, the program first. Returns how many. */
guint tree_signal(ProcessTree *tree, int signal);

/* Sends them SIGTERM; but not the ranks of a launcher in the tree, which would get it twice. */
void tree_terminate(ProcessTree *tree);

/* Looks at the threads of all that ran at the latest look. Returns whether one is restless. */
gboolean tree_look_at_threads(ProcessTree *tree, gboolean may_stop);
void tree_plan_thread_looks(ProcessTree *tree, guint64 start_ns, gboolean off_cpu);
/* By that plan. `with_look`: the tree has just been looked at. */
void tree_look_at_threads_if_due(ProcessTree *tree, gboolean with_look);

/* Stores large changes of live memory, so that a short run too shows how its heap went. */
void tree_store_levels(ProcessTree *tree, guint64 now);

/* Moves all changes into the journal, and ends its flush. */
void tree_drain(ProcessTree *tree, guint64 now);

/* Ends the watch over those that still run, and names them. */
void tree_leave(ProcessTree *tree, guint64 now);

/* Its memory, as proc/charge.h has it. */
guint64 tree_memory(const ProcessTree *tree);
/* The part of that which is hugetlb pages. */
guint64 tree_hugetlb(const ProcessTree *tree);
/*
 * The same, without what other ranks may have filled. Where only costly readings can tell which
 * side of `limit` that is on, they are made: within a budget, but always before one that `kills` is
 * passed.
 */
guint64 tree_memory_against(ProcessTree *tree, guint64 limit, gboolean kills);

/* These find in the kernel's high-water marks the peaks that no look saw. */
void tree_gauge_process(ProcessTree *tree, TreeProcess *process, Gauge now);
/* Before the process's own figures take in what wait4() has said. */
void tree_gauge_usage(ProcessTree *tree, TreeProcess *process, const struct rusage *usage);
/* At the end: for descendants that only the totals of their reapers tell of. */
void tree_gauge_reaped(ProcessTree *tree);

/* Whether a reading would show little but more CPU time and I/O, and the last is not old. */
gboolean tree_is_steady(ProcessTree *tree, guint64 now);
/* For a program that the kernel has killed: adds what it gained since the last look, and writes
 * that. */
void tree_store_last_gain(ProcessTree *tree, guint64 now);
/* Reads PSS too if it can have changed and its budget allows, and writes the readings. */
void tree_store_reading(ProcessTree *tree, guint64 now);

/* Shares out the memory of each process with an agent among the stacks that allocated or mapped it.
 */
void tree_scan(ProcessTree *tree);
/* Whether its memory has changed enough to be worth that, and the budget allows it. */
gboolean tree_wants_scan(const ProcessTree *tree, guint64 now);

/* Between tree.c, which follows the watcher, and tree_news.c, which follows the agents. */

/* The latest process with this pid, or NULL. */
TreeProcess *tree_find(const ProcessTree *tree, pid_t pid);
TreeProcess *tree_add(ProcessTree *tree, pid_t pid, pid_t parent_pid, guint64 start_ns);
/* The process that had this pid at that time. Pids are reused. */
TreeProcess *tree_find_or_add(ProcessTree *tree, pid_t pid, pid_t parent_pid, guint64 time_ns);
void tree_end_process(ProcessTree *tree, TreeProcess *process, guint64 now);

GArray *tree_events_new(void);
/* Call it before an image ends, too: its events go with its segment. */
void tree_read_events(ProcessTree *tree, TreeProcess *process);
void tree_hear_agents(ProcessTree *tree);
