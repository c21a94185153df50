/*
 * Reads the tracer's file, which lies beside the collector's. The tracer sees every process, and
 * the collector only those that live long or load the agent, so they are matched by pid and time.
 */
#include "base/containers.h"
#include "base/units.h"
#include "load/records/loader.h"

/* The collector may date a process this late. No pid comes round again so fast under a tracer. */
#define SLACK (5 * NS_PER_SECOND)

typedef struct {
    Process *process;
    gboolean has_agent;    /* so the collector knows it better */
    gboolean lacks_images; /* in the collector's file */
} ProcessMatch;

typedef struct {
    FileLoader *file, *main; /* with the ids of the tracer's file, and of the collector's */
    GHashTable *unmatched;   /* pid -> GPtrArray of Process, the earliest first */
    GHashTable *matches;     /* by the tracer's id of a process */
    GHashTable *threads;     /* set of Thread, by image and tid */
    IdTable labels;          /* (file, error) -> the set of labels, plus 1 */
    gboolean counts_lines;   /* in place of the stored totals, which are coarse in time */
    gboolean is_complete;
    guint64 last_ns;
} TraceLoader;

static const char *text_of(const TraceLoader *trace, guint32 id)
{
    const char *text = g_hash_table_lookup(trace->file->texts, GUINT_TO_POINTER(id));
    return text || !id ? text : MARKER_LOST;
}

static guint32 labels_of(TraceLoader *trace, guint32 file, guint32 error)
{
    Profile *profile = trace->file->profile;
    guint32 *known = id_table_at(&trace->labels, id_pair(file, error));
    if (!*known) {
        guint32 of_file = profile_add_label(profile, 0, LABEL_PATH, text_of(trace, file));
        *known = 1 + profile_add_label(profile, of_file, LABEL_ERRNO, text_of(trace, error));
    }
    return *known - 1;
}

/* NULL if its record is lost. */
static Thread *thread_of(const TraceLoader *trace, guint32 id)
{
    const LoadedThread *loaded = g_hash_table_lookup(trace->file->threads, GUINT_TO_POINTER(id));
    return loaded ? loaded->thread : NULL;
}

static guint hash_thread(gconstpointer thread)
{
    return ((const Thread *)thread)->tid;
}

static gboolean is_same_thread(gconstpointer left, gconstpointer right)
{
    const Thread *a = left, *b = right;
    return a->tid == b->tid && a->image == b->image;
}

static void index_known_tasks(TraceLoader *trace)
{
    trace->unmatched = loader_table(trace->file, (GDestroyNotify)g_ptr_array_unref);
    foreach(Process, process, trace->main->collector->processes) {
        gpointer pid = GUINT_TO_POINTER(process->pid);
        if (!g_hash_table_contains(trace->unmatched, pid))
            g_hash_table_insert(trace->unmatched, pid, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(trace->unmatched, pid), process);
    }
    trace->threads =
        ptr_array_append(trace->file->tables, g_hash_table_new(hash_thread, is_same_thread));
    GHashTableIter next;
    g_hash_table_iter_init(&next, trace->main->threads);
    for (gpointer loaded; g_hash_table_iter_next(&next, NULL, &loaded);)
        g_hash_table_add(trace->threads, ((LoadedThread *)loaded)->thread);
}

static Process *take_known(TraceLoader *trace, guint32 pid, guint64 start_ns)
{
    GPtrArray *candidates = g_hash_table_lookup(trace->unmatched, GUINT_TO_POINTER(pid));
    for (guint i = 0; candidates && i < candidates->len; i++) {
        const Account *account = &((Process *)candidates->pdata[i])->account;
        if (account->start_ns <= start_ns + SLACK &&
            (account->end_ns == NOT_MEASURED || start_ns <= account->end_ns + SLACK))
            return g_ptr_array_steal_index(candidates, i);
    }
    return NULL;
}

static ProcessMatch *find_match(const TraceLoader *trace, guint32 id)
{
    return g_hash_table_lookup(trace->matches, GUINT_TO_POINTER(id));
}

static ProcessMatch *add_match(TraceLoader *trace, const Assay__Process *record)
{
    FileLoader *loader = trace->file;
    guint64 start_ns = loader_time(loader, record->start_ns);
    const ProcessMatch *parent = record->parent ? find_match(trace, record->parent) : NULL;
    Process *process = take_known(trace, record->pid, start_ns);
    if (!process) {
        process = profile_add_process(loader->profile, loader->collector);
        process->pid = record->pid;
        process->account.start_ns = start_ns;
        if (parent)
            process->rank = parent->process->rank;
    }
    if (parent) {
        process->parent = parent->process;
        if (!loader->collector->is_joined)
            process->account.start_ns = start_ns;
    }
    ProcessMatch *match = g_new0(ProcessMatch, 1);
    match->process = process;
    match->lacks_images = !process->images->len;
    foreach(const Image, image, process->images)
        match->has_agent = image->watch == WATCH_AGENT;
    g_hash_table_insert(trace->matches, GUINT_TO_POINTER(record->id), match);
    return match;
}

static void match_process(TraceLoader *trace, const Assay__Process *record)
{
    ProcessMatch *match = find_match(trace, record->id);
    if (!match)
        match = add_match(trace, record);
    Process *process = match->process;
    if (record->n_command && !match->has_agent) {
        g_strfreev(process->command);
        process->command = loader_words(record->command, record->n_command);
    }
    if (!match->has_agent && !g_hash_table_contains(trace->main->reapings, process))
        load_reaping(trace->main, process, record);
    EndingKind kind = process->ending.kind;
    if (record->ending && (kind == ENDING_UNKNOWN || kind == ENDING_LAST_SEEN)) {
        process->ending = loader_ending(record->ending);
        process->account.end_ns = loader_time(trace->file, record->end_ns);
        foreach(Image, image, process->images)
            if (image->end_ns == NOT_MEASURED)
                image->end_ns = process->account.end_ns;
    }
}

/* The first that ends after that time, or else the last. */
static Image *image_at(const Process *process, guint64 time_ns)
{
    foreach(Image, image, process->images)
        if (image->end_ns > time_ns || image_index + 1 == process->images->len)
            return image;
    return NULL;
}

static void match_image(TraceLoader *trace, const Assay__Image *record)
{
    const ProcessMatch *match = find_match(trace, record->process);
    if (!match)
        return;
    Profile *profile = trace->file->profile;
    guint64 start_ns = loader_time(trace->file, record->start_ns);
    Image *image = image_at(match->process, start_ns);
    if (match->lacks_images) {
        if (image)
            image->end_ns = start_ns;
        image = ptr_array_append(match->process->images, profile_add_image(profile));
        *image = (Image){.process = match->process,
                         .executable = profile_string(profile, record->executable),
                         .start_ns = start_ns,
                         .end_ns = match->process->account.end_ns,
                         .watch = WATCH_NONE,
                         .heap_peak_ns = NOT_MEASURED};
    }
    gpointer id = GUINT_TO_POINTER(record->id);
    if (!g_hash_table_contains(trace->file->images, id))
        g_hash_table_insert(trace->file->images, id, g_new0(LoadedImage, 1));
    loader_image(trace->file, record->id)->image = image;
}

static void match_thread(TraceLoader *trace, const Assay__Thread *record)
{
    FileLoader *file = trace->file;
    LoadedImage *image = g_hash_table_lookup(file->images, GUINT_TO_POINTER(record->image));
    if (!image)
        return;
    Thread *thread =
        g_hash_table_lookup(trace->threads, &(Thread){.tid = record->tid, .image = image->image});
    if (!thread) {
        thread = profile_add_thread(file->profile);
        thread->tid = record->tid;
        thread->image = image->image;
        thread->start_ns = loader_time(file, record->start_ns);
        g_hash_table_add(trace->threads, thread);
    }
    if (record->has_end_ns && thread->end_ns == NOT_MEASURED)
        thread->end_ns = loader_time(file, record->end_ns);
    if (thread_of(trace, record->id))
        return;
    LoadedThread *loaded = g_new(LoadedThread, 1);
    *loaded = (LoadedThread){thread, image};
    g_hash_table_insert(file->threads, GUINT_TO_POINTER(record->id), loaded);
}

static void load_total(TraceLoader *trace, const Assay__SyscallTotals__Total *record, Interval time)
{
    const guint64 values[] = {record->ns, record->calls, record->read_bytes, record->written_bytes};
    Sample sample = {record->thread, labels_of(trace, record->file, record->error),
                     .stack = record->stack};
    for (gsize i = 0; thread_of(trace, record->thread) && i < G_N_ELEMENTS(values); i++)
        if ((sample.value = values[i]))
            load_flow(trace->file, METRIC_SYSCALL_TIME + i, sample, time);
}

static void load_syscall_totals(TraceLoader *trace, const Assay__SyscallTotals *record)
{
    Interval time = {loader_time(trace->file, MIN(record->from_ns, record->to_ns)),
                     loader_time(trace->file, record->to_ns)};
    for (gsize i = 0; !trace->counts_lines && i < record->n_totals; i++)
        load_total(trace, record->totals[i], time);
    trace->file->collector->unlogged_syscalls = record->unlogged;
    trace->is_complete = record->is_last;
    trace->last_ns = time.to_ns;
}

/* Its time is spread over the call, and the rest belongs to the moment of its return. */
static void count_line(TraceLoader *trace, const Assay__Syscall *line)
{
    if (line->kind != ASSAY__SYSCALL__KIND__CALL || !line->has_ns)
        return;
    guint64 start_ns = loader_time(trace->file, line->time_ns),
            end_ns = MAX(start_ns, start_ns + line->ns);
    Assay__SyscallTotals__Total total = {.thread = line->thread,
                                         .stack = line->stack,
                                         .file = line->file,
                                         .error = line->error,
                                         .ns = line->ns};
    load_total(trace, &total, (Interval){start_ns, end_ns});
    total.ns = 0;
    total.calls = line->has_result != 0;
    total.read_bytes = line->read_bytes;
    total.written_bytes = line->written_bytes;
    load_total(trace, &total, (Interval){end_ns, end_ns});
    if (!line->other_file)
        return;
    total.calls = 0;
    total.file = line->other_file;
    total.read_bytes = line->written_bytes;
    total.written_bytes = line->read_bytes;
    load_total(trace, &total, (Interval){end_ns, end_ns});
}

static void load_line(TraceLoader *trace, const Assay__Syscall *record)
{
    Profile *profile = trace->file->profile;
    const Thread *thread = thread_of(trace, record->thread);
    guint64 time_ns = loader_time(trace->file, record->time_ns);
    if (!(trace->file->keep & KEEP_SYSCALL_LOG) || !thread || (guint)record->kind > LINE_END ||
        time_ns > profile->to_ns || time_ns + MIN(record->ns, G_MAXINT64) < profile->from_ns)
        return;
    SyscallLine line = {
        .kind = (SyscallLineKind)record->kind,
        .thread = thread->index,
        .labels = labels_of(trace, record->file, record->error),
        .stack = record->kind == ASSAY__SYSCALL__KIND__CALL
                     ? loader_stack(trace->file, record->stack)
                     : 0,
        .time_ns = time_ns,
        .ns = PB_FIGURE(record, ns),
        .text = profile_string(profile, record->text),
        .arguments = loader_words(record->arguments, record->n_arguments),
        .argv = record->n_argv ? loader_words(record->argv, record->n_argv) : NULL,
        .has_result = record->has_result,
        .result = record->result,
    };
    g_array_append_val(profile->syscall_log, line);
}

/* The agent's record says more, where there is one. */
static void load_fatal_fault(TraceLoader *trace, const Assay__Crash *record)
{
    const Thread *thread = thread_of(trace, record->thread);
    if (!thread)
        return;
    g_autoptr(GList) crashes = g_hash_table_get_values(trace->main->crashes);
    for (GList *link = crashes; link; link = link->next)
        if (((Crash *)link->data)->thread->image->process == thread->image->process)
            return;
    load_crash(trace->file, record);
    gpointer crash;
    g_hash_table_steal_extended(trace->file->crashes, GUINT_TO_POINTER(record->thread), NULL,
                                &crash);
    g_hash_table_insert(trace->main->crashes, crash, crash);
}

static void load_record(TraceLoader *trace, const Assay__Record *record)
{
    switch (record->body_case) {
        LOAD_CASE(trace->file, MODULE, module);
        LOAD_CASE(trace->file, STACKS, stacks);
        LOAD_CASE(trace, SYSCALL_TOTALS, syscall_totals);
        LOAD_CASE(trace->file, TEXT, text);
    case ASSAY__RECORD__BODY_PROCESS:
        match_process(trace, record->process);
        break;
    case ASSAY__RECORD__BODY_IMAGE:
        match_image(trace, record->image);
        break;
    case ASSAY__RECORD__BODY_THREAD:
        match_thread(trace, record->thread);
        break;
    case ASSAY__RECORD__BODY_SYSCALL:
        if (trace->counts_lines)
            count_line(trace, record->syscall);
        load_line(trace, record->syscall);
        break;
    case ASSAY__RECORD__BODY_CRASH:
        load_fatal_fault(trace, record->crash);
        break;
    default:
        break;
    }
}

static void warn_of_gaps(const TraceLoader *trace, const char *path, Damage damage)
{
    Profile *profile = trace->file->profile;
    g_autofree char *until = format_duration(trace->last_ns);
    if (damage.skipped_bytes)
        profile_warn(profile, "damaged", "%s is damaged; what is intact is shown", path);
    else if (!trace->is_complete && trace->file->collector->ending.kind != ENDING_UNKNOWN)
        profile_warn(profile, "trace-unfinished",
                     "%s stops at %s: the tracer was killed, or the file is cut short", path,
                     until);
}

static gboolean has_whole_log(const char *path)
{
    g_autoptr(Reader) reader = reader_open(path, NULL);
    for (const Assay__Record *record; reader && (record = reader_next(reader));)
        if (record->body_case == ASSAY__RECORD__BODY_SYSCALL_TOTALS &&
            (record->syscall_totals->unlogged || record->syscall_totals->is_last))
            return !record->syscall_totals->unlogged;
    return FALSE;
}

static void read_trace(FileLoader *loader, Reader *reader, const char *path)
{
    g_autoptr(FileLoader) file =
        file_loader_new(loader->profile, loader->recording, loader->collector, loader->keep);
    TraceLoader trace = {file, loader, .matches = loader_table(file, g_free)};
    index_known_tasks(&trace);
    if (!profile_is_whole_time(loader->profile)) {
        trace.counts_lines = has_whole_log(path);
        if (!trace.counts_lines)
            profile_note(loader->profile, "calls-estimated",
                         "the log of system calls is not whole, so their figures for a range of "
                         "time are estimates: a stored second that it cuts counts in proportion");
    }
    for (const Assay__Record *record; (record = reader_next(reader));)
        load_record(&trace, record);
    sums_finish(file);
    id_table_clear(&trace.labels);
    warn_of_gaps(&trace, path, reader_damage(reader));
}

void load_tracer_file(FileLoader *loader)
{
    const Collector *collector = loader->collector;
    g_autofree char *path = g_strconcat(collector->path, RECORDING_SYSCALLS_SUFFIX, NULL);
    g_autoptr(Reader) reader = collector->syscalls ? reader_open(path, NULL) : NULL;
    if (reader) {
        read_trace(loader, reader, path);
        return;
    }
    const char *reason = !collector->syscalls ? "the run did not have --syscalls"
                         : notes_have(loader->profile->notes, "trace-denied")
                             ? "Assay could not trace the program"
                             : "the file that ends in " RECORDING_SYSCALLS_SUFFIX
                               " is missing or unreadable";
    for (MetricId id = METRIC_SYSCALL_TIME; id <= METRIC_SYSCALLS; id++)
        foreach(Process, process, collector->processes)
            g_hash_table_insert(((Metric *)loader->profile->metrics->pdata[id])->unmeasured,
                                process, (gpointer)reason);
}
