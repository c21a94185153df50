/* A thread as the recording knows it, whoever samples it. */
#pragma once

#include "collect/journal/journal.h"

typedef struct {
    guint32 id, image;
    pid_t tid;
    char name[16]; /* the kernel's limit */
    guint64 start_ns;
} ThreadRecord;

/* Gives `thread` its id and writes it. */
void thread_record_begin(ThreadRecord *thread, Journal *journal);

/* Writes it again if /proc shows a new name. */
void thread_record_check_name(ThreadRecord *thread, Journal *journal, pid_t pid);

/* `end_ns` is 0 while it runs, and `cpu_ns` if that is not known. */
void thread_record_write(ThreadRecord *thread, Journal *journal, guint64 end_ns, guint64 cpu_ns);

#define BLOCKED_LOG_SIZE 64

/* The latest places at which a thread was seen blocked, each from the first such look to the last.
 */
typedef struct {
    guint64 count;
    struct Sighting {
        guint64 from_ns, to_ns;
        guint32 stack;
    } ring[BLOCKED_LOG_SIZE];
} BlockedLog;

/* `continues` if it has not run since the look before. */
void blocked_log_add(BlockedLog *log, guint32 stack, guint64 now, gboolean continues);
/* The stack of the sighting that is nearest to `at`, among those between two times; or 0. */
guint32 blocked_log_find(const BlockedLog *log, guint64 at, guint64 from_ns, guint64 to_ns);

/* What whoever samples a live thread tells of it. Stacks are the journal's, or 0. */
typedef struct {
    const ThreadRecord *record;
    guint32 root; /* under which its stacks hang */
    guint32 sampled_stack;
    guint64 sampled_ns;
    BlockedLog *blocked; /* for whoever looks at it to add to; may be NULL */
} LiveThread;

/* Sets its kind and code from what wait() gave. */
void ending_from_wait_status(Assay__Ending *ending, int status);
