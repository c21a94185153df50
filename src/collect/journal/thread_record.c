#include "collect/journal/thread_record.h"

#include "proc/proc.h"

#include <sys/wait.h>

void thread_record_write(ThreadRecord *thread, Journal *journal, guint64 end_ns, guint64 cpu_ns)
{
    Assay__Thread record = ASSAY__THREAD__INIT;
    PB_SET(&record, id, thread->id);
    PB_SET(&record, image, thread->image);
    PB_SET(&record, tid, thread->tid);
    PB_SET(&record, start_ns, journal_time(journal, thread->start_ns));
    record.name = thread->name;
    if (end_ns)
        PB_SET(&record, end_ns, journal_time(journal, end_ns));
    if (cpu_ns)
        PB_SET(&record, cpu_ns, cpu_ns);
    WRITER_ADD(journal_writer(journal), THREAD, thread, &record);
}

void thread_record_begin(ThreadRecord *thread, Journal *journal)
{
    thread->id = journal_new_thread_id(journal);
    thread_record_write(thread, journal, 0, 0);
}

void thread_record_check_name(ThreadRecord *thread, Journal *journal, pid_t pid)
{
    g_autofree char *name = proc_thread_name(pid, thread->tid);
    if (name && !g_str_equal(name, thread->name)) {
        g_strlcpy(thread->name, name, sizeof thread->name);
        thread_record_write(thread, journal, 0, 0);
    }
}

void blocked_log_add(BlockedLog *log, guint32 stack, guint64 now, gboolean continues)
{
    if (continues && log->count)
        log->ring[(log->count - 1) % BLOCKED_LOG_SIZE].to_ns = now;
    else
        log->ring[log->count++ % BLOCKED_LOG_SIZE] = (struct Sighting){now, now, stack};
}

guint32 blocked_log_find(const BlockedLog *log, guint64 at, guint64 from_ns, guint64 to_ns)
{
    guint32 stack = 0;
    guint64 least = G_MAXUINT64;
    for (guint i = 0; i < MIN(log->count, BLOCKED_LOG_SIZE); i++) {
        const struct Sighting *seen = &log->ring[i];
        guint64 nearest = CLAMP(at, seen->from_ns, seen->to_ns);
        guint64 distance = MAX(nearest, at) - MIN(nearest, at);
        if (from_ns <= nearest && nearest <= to_ns && distance < least) {
            least = distance;
            stack = seen->stack;
        }
    }
    return stack;
}

void ending_from_wait_status(Assay__Ending *ending, int status)
{
    PB_SET(ending, kind,
           WIFEXITED(status) ? ASSAY__ENDING__KIND__EXITED : ASSAY__ENDING__KIND__SIGNALLED);
    PB_SET(ending, code, WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    if (WIFSIGNALED(status) && WCOREDUMP(status))
        PB_SET(ending, core_dumped, TRUE);
}
