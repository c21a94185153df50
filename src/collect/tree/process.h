/* One process of the tree, and the succession of its images. */
#pragma once

#include "collect/launch/launcher.h"
#include "collect/tree/image.h"
#include "proc/charge.h"

/* An exec that was announced or noticed, and whose image is not yet known. */
typedef struct {
    guint64 time_ns; /* 0: none */
    char *path;      /* may be NULL */
    char **command;  /* may be NULL */
    AgentAbsence absence;
    gboolean is_refused; /* the agent was taken out of its environment */
} PendingExec;

typedef struct {
    WatchedProcess watched;
    Journal *journal;
    const AgentSettings *settings;
    guint32 id, parent_id;
    char **command;
    Rank rank;
    guint64 start_ns;
    gboolean start_is_coarse;  /* from /proc */
    gboolean command_is_guess; /* it ran a program whose arguments we did not see */
    gboolean is_fork;
    gboolean changed; /* since it was written */

    TreeImage *image; /* NULL while it is not known, and after the end */
    gboolean had_image;
    PendingExec exec;
    AgentAbsence fork_absence; /* why it would have no agent as long as it does not exec */
    AgentAbsence
        dropped_for; /* why its environment would lack the agent, if not by its own doing */

    guint64 children_faults; /* as last seen */
    guint64 user_ns, system_ns, peak_rss;
    guint64 peak_anonymous;
    Gauge gauge, last_gauge; /* at the latest look; and at its end, if anyone has told of that */
    Assay__Reading stored;
    guint refusals; /* in a row, to let us watch its threads */

    /* In a tree that was joined. The figures above, but for `watched`, leave its past out. */
    ExitWatch *exit_watch; /* NULL in a tree that we started */
    ProcUsage before;      /* without its children's CPU time */
    guint64 peak_before;

    guint64 end_ns; /* 0 while it runs */
    gboolean was_reaped;
    gboolean was_killed;   /* by us */
    gboolean had_reported; /* its last figures */
    SharedUsage usage;
    Assay__Ending ending;
} TreeProcess;

/* For a row that the watcher has just added. Borrows `journal` and `settings`. */
void process_init(TreeProcess *process, Journal *journal, const AgentSettings *settings, guint32 id,
                  const TreeProcess *parent_or_null, guint64 start_ns);
void process_clear(gpointer process);

/* Writes its record, if that changed. */
void process_write(TreeProcess *process);

/* Takes over `segment`; NULL means that the agent could not make one. */
void process_agent_registered(TreeProcess *process, SegmentView *segment);

void process_exec_announced(TreeProcess *process, guint64 time_ns, const char *path, char **command,
                            AgentFate fate);
void process_exec_failed(TreeProcess *process);

/* Takes in a fresh `stat`. Returns whether the process no longer runs the image that it had. */
gboolean process_seen(TreeProcess *process);

/* Its CPU time while we watched, without its children's. */
static inline ProcUsage process_own_time(const TreeProcess *process)
{
    return (ProcUsage){.user_ns = process->user_ns, .system_ns = process->system_ns};
}

/* Ends the current image, after an exec. */
void process_replace_image(TreeProcess *process, guint64 now);

/* For a live process without an image: gives it one, unless its agent may still register. */
void process_decide_image(TreeProcess *process, guint64 now);

/* Since when its image has been in doubt; 0 if it is not. */
guint64 process_doubtful_since(const TreeProcess *process);

/* Ends it, as of `now` unless its agent knows better. It may be called again. */
void process_end(TreeProcess *process, guint64 now);
void process_set_wait_status(TreeProcess *process, int status);
