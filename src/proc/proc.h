/* Reads /proc. A process can vanish at any moment, so every function can fail. */
#pragma once

#include <glib.h>
#include <sys/resource.h>
#include <sys/types.h>

typedef struct {
    char name[64]; /* of the kernel's own threads; others have 15 bytes at most */
    char state;
    pid_t parent;
    gboolean never_execed; /* since its fork */
    guint64 user_ns, system_ns;
    guint64 children_user_ns, children_system_ns; /* of those that it reaped */
    guint64 children_faults;                      /* above 0 if it has reaped any */
    gboolean ignores_children; /* so the kernel reaps them, and drops their counters */
    guint64 faults;            /* its own, minor and major */
    int priority, nice;
    guint threads;
    guint64 start_ticks;
    guint64 start_code;  /* 0 in the middle of an exec; 1 if we may not know */
    guint64 start_stack; /* changes with every exec; 0 if we may not know */
    int wait_status;     /* once it has ended; -1 if we may not know */
} ProcStat;

typedef struct {
    guint64 vsize, rss, peak_rss, swap;
    guint64 anonymous;         /* the part of rss that is neither a file nor shared memory */
    guint64 shared;            /* the part that is shared memory, tmpfs included */
    guint64 huge, page_tables; /* neither is in rss; the first is of hugetlbfs */
} ProcMemory;

/* From a walk of its page tables. */
typedef struct {
    guint64 pss, rss, swap;
    guint64 shared;          /* the part of rss that is mapped more than once */
    guint64 anonymous_ceded; /* the part of its anonymous pages that is in the PSS of others */
    gboolean has_huge_pages;
} ProcRollup;

typedef struct {
    guint64 read_chars, written_chars, read_bytes, written_bytes;
} ProcIo;

/* The counters of a process that only rise, and that pass to whoever reaps it. */
typedef struct {
    guint64 user_ns, system_ns;
    ProcIo io;
} ProcUsage;

void proc_usage_add(ProcUsage *sum, ProcUsage more);
/* A counter that has fallen gives 0. */
ProcUsage proc_usage_since(ProcUsage before, ProcUsage now);

/* Whether /proc is there, and its pids are ours. If not, every function fails. */
gboolean proc_is_usable(void);

/* The file /proc/PID/NAME, or NULL. `length` may be NULL. */
char *proc_read(pid_t pid, const char *name, gsize *length);
/* A descriptor for it, or -1 with errno set. */
int proc_open(pid_t pid, const char *name);
/* The number after `label` in such a file, or 0. */
guint64 proc_number_after(const char *text, const char *label);
/* The number after `label`, as in "\nTgid:", in the status of a process or thread; else 0. */
guint64 proc_status_number(pid_t tid, const char *label);

/* A file of NUL-separated strings, such as cmdline; or NULL. */
char **proc_read_strings(pid_t pid, const char *name);
/* Its arguments without credentials, those of its own environment included; or NULL. */
char **proc_masked_command(pid_t pid);
char **split_strings(const char *bytes, gsize size);

/* Closes all of our own descriptors but these. */
void proc_close_others(const int *kept, gsize count);

gboolean proc_parse_stat(const char *text, ProcStat *stat);
gboolean proc_stat(pid_t pid, ProcStat *stat);
gboolean proc_thread_stat(pid_t pid, pid_t tid, ProcStat *stat);
/* Whether the process that had this pid and this start still runs. */
gboolean proc_still_runs(pid_t pid, guint64 start_ticks);
gboolean proc_memory(pid_t pid, ProcMemory *memory);
gboolean proc_rollup(pid_t pid, ProcRollup *rollup);
/* `cost`, if not NULL, takes what this very reading adds to our own read_chars. */
gboolean proc_io(pid_t pid, ProcIo *io, gsize *cost);
/* The same from the file that is open as `fd`. */
gboolean proc_reread_io(int fd, ProcIo *io);

/* Whether it runs in its parent's address space, as after vfork. */
gboolean proc_borrows_memory(pid_t pid, const ProcStat *stat);

/* Arrays of pid_t, empty on failure. */
GArray *proc_threads(pid_t pid);
GArray *proc_children(pid_t pid);

char *proc_executable(pid_t pid);
char *proc_thread_name(pid_t pid, pid_t tid);

/* When the process started, on our clock, to a hundredth of a second. */
guint64 proc_start_ns(const ProcStat *stat);

static inline guint64 excess_of(guint64 value, guint64 over)
{
    return value > over ? value - over : 0;
}

static inline guint64 distance_between(guint64 a, guint64 b)
{
    return MAX(a, b) - MIN(a, b);
}

/* The part of RSS that is files and shared memory. */
static inline guint64 proc_mapped(const ProcMemory *memory)
{
    return excess_of(memory->rss, memory->anonymous);
}

/* The part of PSS that is its share of pages that others map too. */
static inline guint64 proc_shared_pss(const ProcRollup *rollup)
{
    return excess_of(rollup->pss + rollup->shared, rollup->rss);
}

/* The same of anonymous pages, at most: a sharer's part is no more than that of all the others. */
static inline guint64 proc_shared_anonymous_pss(const ProcRollup *rollup)
{
    return MIN(proc_shared_pss(rollup), rollup->anonymous_ceded);
}

/* Ended, though not yet reaped. A process whose main thread has exited only looks so. */
static inline gboolean proc_has_ended(const ProcStat *stat)
{
    return (stat->state == 'Z' || stat->state == 'X') && stat->threads <= 1;
}

/* Of a live process: it is another user's or setuid, and shows us only what it shows everyone. */
static inline gboolean proc_is_closed(const ProcStat *stat)
{
    return stat->start_code == 1;
}

static inline gboolean proc_is_stopped(const ProcStat *stat)
{
    return stat->state == 'T';
}

/* The id under which /proc shows a live process's memory: not its own once the main thread exits.
 */
pid_t proc_live_thread(pid_t pid, const ProcStat *stat);
