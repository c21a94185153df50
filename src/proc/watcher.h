/*
 * Keeps a table of processes up to date from /proc: which exist, their memory, and CPU time and I/O
 * that outlast them. It is the one such table; `run`, `monitor` and `top` each extend its rows.
 */
#pragma once

#include "base/containers.h"
#include "proc/clock.h"
#include "proc/proc.h"

typedef enum {
    SCOPE_DESCENDANTS, /* ours; we must be their subreaper */
    SCOPE_JOINED,      /* the tree under another's process. An orphan stays in it */
    SCOPE_HOST,        /* every process */
    SCOPE_NAMED,       /* only those that are added */
} WatcherScope;

/* A process as the last walk of its page tables found it; see pss.h. Zero if there is none. */
typedef struct {
    guint64 time_ns;
    ProcStat stat;
    ProcMemory memory;
    ProcRollup rollup;
} PssWalk;

typedef struct {
    pid_t pid;
    guint64 seen_ns; /* 0 until /proc has shown that it is in the scope */
    guint64 gone_ns; /* when its pid was known to be free; 0 until then */
    ProcStat stat;
    ProcIo io;
    gboolean has_io;
    ProcMemory memory;       /* zero unless it runs, in an address space of its own */
    gboolean borrows_memory; /* from its parent, after vfork */
    PssWalk walk;
    guint64 walk_tried_ns;

    /* The caller may know better than /proc: it may set the first two, and lower the third. */
    gboolean owns_memory;
    guint64 agent_bytes; /* of shared memory that it shares with none but its collector */
    guint64 inherited;   /* anonymous bytes, if it is a fork */

    /* Private. */
    gboolean parent_ignores; /* SIGCHLD, when it was last seen */
    gboolean has_no_heir;    /* it is gone, and nobody in the scope took over its counters */
} WatchedProcess;

typedef struct Watcher Watcher;

/* The functions may be NULL. They may add processes, and mark them as gone. */
typedef struct {
    gsize size;           /* of the caller's rows, which begin with a WatchedProcess */
    GDestroyNotify clear; /* for the rest of a row */
    gboolean skips_io;
    /* For a child that /proc lists. `parent` is NULL for one of our own. */
    void (*found)(Watcher *watcher, WatchedProcess *process, WatchedProcess *parent);
    /* After `stat` was read anew; or if that failed, before the process counts as gone. */
    void (*checked)(Watcher *watcher, WatchedProcess *process, gboolean exists);
} WatcherClient;

struct Watcher {
    WatcherScope scope;
    GPtrArray *processes; /* in a tree, parents come before their children */
    WatchedProcess *root; /* of a tree; it is never forgotten */
    gboolean has_io;      /* of any process */
    guint64 peak_rss;     /* of any one process, by the kernel's high-water mark */

    /* Private to proc/. */
    const WatcherClient *client;
    GHashTable *by_pid, *excluded;
    int root_io;      /* kept open, since a zombie's can be read but not opened; or -1 */
    ProcUsage reaped; /* the counters that no process in the table holds */
    ProcUsage highest;
    /* Since the last walk: of the address spaces that have ended, and what moved during it. */
    struct {
        guint64 shared_pss, shared_anonymous_pss, doubt;
    } unwalked;
};

/* Borrows `client`, which may be NULL. */
void watcher_init(Watcher *watcher, WatcherScope scope, const WatcherClient *client);
void watcher_clear(Watcher *watcher);

/*
 * The row is zero but for the watcher's part, and any earlier one with this pid counts as gone. The
 * first of a tree is its root. Without a `stat`, nothing more is read of the process until /proc
 * has shown it to be in the scope: whoever names it may be in another PID namespace.
 */
WatchedProcess *watcher_add(Watcher *watcher, pid_t pid, const ProcStat *stat);
/* The latest with this pid, or NULL. */
WatchedProcess *watcher_find(const Watcher *watcher, pid_t pid);

/* Leaves these and their descendants out. */
void watcher_exclude(Watcher *watcher, const pid_t *pids, gsize count);
gboolean watcher_excludes(const Watcher *watcher, pid_t pid);

/* Reads all processes anew, and finds new ones. */
void watcher_look(Watcher *watcher);

/* The steps of a look. The first reads only `stat`, and returns whether the process runs. */
gboolean watcher_check(Watcher *watcher, WatchedProcess *process);
void watcher_read_counters(Watcher *watcher, WatchedProcess *process);
void watcher_find_children(Watcher *watcher, WatchedProcess *parent);

/* wait4() for a child of ours that has ended. Returns FALSE if it is excluded. */
gboolean watcher_reap(Watcher *watcher, pid_t pid, int *status, struct rusage *usage);
/* For a process that its parent is known to have reaped. */
void watcher_set_gone(Watcher *watcher, WatchedProcess *process, guint64 time_ns);
/* Frees the rows of those that were gone by that time. */
void watcher_forget(Watcher *watcher, guint64 time_ns);

/* Of the tree since its start, as of the latest look. It never falls. */
ProcUsage watcher_usage(Watcher *watcher);

static inline gboolean watched_runs(const WatchedProcess *process)
{
    return process->seen_ns && !process->gone_ns && !proc_has_ended(&process->stat);
}

/* Since its start, with the children that it has reaped. */
ProcUsage watched_usage(const WatchedProcess *process);

/* A descriptor that is readable once the process has ended, or -1. */
int exit_watch_open(pid_t pid, guint64 start_ticks);

/* Learns when and how a process ends that is no child of ours. It works in GLib's main loop. */
typedef struct ExitWatch ExitWatch;

/* `stat` is a recent one of the process. Before Linux 5.3 `on_exit` is never called. */
ExitWatch *exit_watch_new(pid_t pid, const ProcStat *stat, void (*on_exit)(gpointer data),
                          gpointer data);
void exit_watch_free(ExitWatch *watch);

/* When `on_exit` was called, or 0. */
guint64 exit_watch_time(const ExitWatch *watch);

/*
 * The wait status of the process, which has ended. The kernel tells it until the parent has taken
 * it, and from Linux 6.15 also afterwards.
 */
gboolean exit_watch_status(const ExitWatch *watch, int *status);
