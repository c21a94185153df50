/* Where threads were last seen, why a job was stopped, and what crashed. */
#include "base/containers.h"
#include "base/units.h"
#include "load/records/loader.h"
#include <signal.h>

/* After a Stop, the collector stores no last stacks for so long. */
#define STACKS_HELD_NS (60 * NS_PER_SECOND)

G_STATIC_ASSERT((int)CAUSE_NODE_FAILURE == ASSAY__STOP__CAUSE__NODE_FAILURE);

void load_last_stacks(FileLoader *loader, const Assay__Flush *flush)
{
    mpi_states_flush(loader, flush);
    for (gsize i = 0; i < flush->n_last_stacks; i++) {
        const Assay__LastStack *last = flush->last_stacks[i];
        Thread *thread = loader_thread(loader, last->thread)->thread;
        thread->last_stack = last->stack ? loader_stack(loader, last->stack) : 0;
        thread->last_stack_ns = loader_time(loader, MIN(last->time_ns, flush->to_ns));
    }
}

void load_stop(FileLoader *loader, const Assay__Stop *stop)
{
    Collector *collector = loader->collector;
    guint64 time_ns = loader_time(loader, stop->time_ns);
    if (time_ns > loader->profile->to_ns)
        return;
    if (stop->has_cause && (guint)stop->cause < CAUSE_COUNT)
        collector->stop_cause = (StopCause)stop->cause;
    /* The record with the cause may come after a later one. */
    if (stop->has_cause && collector->stop_reason)
        return;
    if (!collector->stop_reason || time_ns >= collector->stop_ns + STACKS_HELD_NS)
        mpi_states_stop(loader, time_ns);
    collector->stop_ns = time_ns;
    collector->stop_reason =
        stop->reason == ASSAY__STOP__REASON__TIMED_OUT ? STOP_TIMED_OUT : STOP_TERMINATED;
}

static void load_arguments(FileLoader *loader, Crash *crash, guint32 index,
                           const Assay__Crash__Call *call)
{
    for (gsize i = 0; i < call->n_arguments; i++) {
        const Assay__Crash__Argument *stored = call->arguments[i];
        Argument argument = {index, loader_location(loader, call->module, call->address),
                             stored->frame, profile_string(loader->profile, stored->name),
                             profile_string(loader->profile, stored->value)};
        if (argument.name)
            g_array_append_val(crash->arguments, argument);
    }
}

void load_crash(FileLoader *loader, const Assay__Crash *record)
{
    Profile *profile = loader->profile;
    Crash *crash = g_hash_table_lookup(loader->crashes, GUINT_TO_POINTER(record->thread));
    if (!crash) {
        crash = profile_add_crash(profile);
        g_hash_table_insert(loader->crashes, GUINT_TO_POINTER(record->thread), crash);
    }
    *crash = (Crash){
        .thread = loader_thread(loader, record->thread)->thread,
        .time_ns = loader_time(loader, record->time_ns),
        .signal = record->signal,
        .code = record->code,
        .address = PB_FIGURE(record, address),
        .sender = record->sender,
        .is_overflow = record->is_overflow != 0,
        .is_suspected = record->is_suspected != 0,
        .stack = record->stack ? loader_stack(loader, record->stack) : 0,
        .depth = record->depth,
        .message = profile_string(profile, record->message),
        .exception = profile_string(profile, record->exception),
        .arguments = g_array_set_size(crash->arguments, 0),
    };
    for (gsize i = 0; i < record->n_calls; i++)
        load_arguments(loader, crash, i, record->calls[i]);
}

static int fatal_fault(const Process *process)
{
    int signal = process->ending.kind == ENDING_SIGNALLED ? process->ending.code : 0;
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
                   signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS
               ? signal
               : 0;
}

void crashes_settle(FileLoader *loader)
{
    g_autoptr(GHashTable) explained = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) crashes = g_hash_table_get_values(loader->crashes);
    for (GList *link = crashes; link; link = link->next) {
        Crash *crash = link->data;
        crash->process = crash->thread->image->process;
        if (crash->is_suspected && fatal_fault(crash->process) != crash->signal &&
            !(crash->process->ending.kind == ENDING_EXITED && crash->process->ending.code))
            g_ptr_array_remove(loader->profile->crashes, crash);
        else
            g_hash_table_add(explained, (gpointer)crash->process);
    }
    foreach(const Process, process, loader->collector->processes) {
        if (!fatal_fault(process) || g_hash_table_contains(explained, process))
            continue;
        Crash *crash = profile_add_crash(loader->profile);
        crash->process = process;
        crash->time_ns = MIN(process->account.end_ns, loader->collector->last_ns);
        crash->signal = process->ending.code;
    }
}
