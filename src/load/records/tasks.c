/* Who ran what: the collector, and its processes, images and threads. */
#include "base/containers.h"
#include "load/records/loader.h"

#include <signal.h>

guint64 loader_time(FileLoader *loader, guint64 file_ns)
{
    Collector *collector = loader->collector;
    guint64 ns = collector->account.start_ns + MIN(file_ns, LATEST_NS);
    collector->last_ns = MAX(collector->last_ns, ns);
    return ns;
}

#define OPTIONAL_TIME(loader, message, field) \
    ((message)->has_##field ? loader_time(loader, (message)->field) : NOT_MEASURED)

char **loader_words(char *const *words, gsize count)
{
    char **list = g_new0(char *, count + 1);
    for (gsize i = 0; i < count; i++)
        list[i] = g_strdup(words[i]);
    return list;
}

static void set_command(char ***command, char *const *words, gsize count)
{
    g_strfreev(*command);
    *command = loader_words(words, count);
}

Ending loader_ending(const Assay__Ending *ending)
{
    static const EndingKind kinds[] = {
        [ASSAY__ENDING__KIND__LAST_SEEN] = ENDING_LAST_SEEN,
        [ASSAY__ENDING__KIND__EXITED] = ENDING_EXITED,
        [ASSAY__ENDING__KIND__SIGNALLED] = ENDING_SIGNALLED,
        [ASSAY__ENDING__KIND__LEFT_RUNNING] = ENDING_LEFT_RUNNING,
    };
    if (!ending || (guint)ending->kind >= G_N_ELEMENTS(kinds))
        return (Ending){.kind = ENDING_LAST_SEEN};
    return (Ending){kinds[ending->kind], ending->code, ending->core_dumped != 0,
                    ending->killed_by_parent && ending->code == SIGKILL};
}

Process *loader_process(FileLoader *loader, guint32 id)
{
    Process *process = g_hash_table_lookup(loader->processes, GUINT_TO_POINTER(id));
    if (!process) {
        process = profile_add_process(loader->profile, loader->collector);
        process->account.start_ns = loader->collector->account.start_ns;
        g_hash_table_insert(loader->processes, GUINT_TO_POINTER(id), process);
    }
    return process;
}

LoadedImage *loader_image(FileLoader *loader, guint32 id)
{
    LoadedImage *loaded = g_hash_table_lookup(loader->images, GUINT_TO_POINTER(id));
    if (!loaded) {
        loaded = g_new0(LoadedImage, 1);
        loaded->image = profile_add_image(loader->profile);
        loaded->image->heap_measured = loader->heap_on;
        g_hash_table_insert(loader->images, GUINT_TO_POINTER(id), loaded);
    }
    return loaded;
}

static LoadedThread *thread_in(FileLoader *loader, guint32 id, guint32 image)
{
    LoadedThread *loaded = g_new(LoadedThread, 1);
    *loaded = (LoadedThread){profile_add_thread(loader->profile), loader_image(loader, image)};
    loaded->thread->image = loaded->image->image;
    if (loader->keep & KEEP_ONLY_LATEST && loader->cpu_period_ns)
        loaded->thread->sampled_ns = 0;
    g_hash_table_insert(loader->threads, GUINT_TO_POINTER(id), loaded);
    return loaded;
}

LoadedThread *loader_thread(FileLoader *loader, guint32 id)
{
    LoadedThread *loaded = g_hash_table_lookup(loader->threads, GUINT_TO_POINTER(id));
    return loaded ? loaded : thread_in(loader, id, 0);
}

static JobFacts load_job(Profile *profile, const Assay__Job *job)
{
    return (JobFacts){.scheduler = profile_string(profile, job->scheduler),
                      .id = profile_string(profile, job->id),
                      .name = profile_string(profile, job->name),
                      .user = profile_string(profile, job->user),
                      .step = profile_string(profile, job->step),
                      .array_id = profile_string(profile, job->array_id),
                      .array_task = profile_string(profile, job->array_task),
                      .restarts = profile_string(profile, job->restarts)};
}

void load_run(FileLoader *loader, const Assay__Run *run)
{
    Collector *collector = loader->collector;
    Recording *recording = loader->recording;
    gint64 start_unix_ns = run->start_unix_ns - collector->clock_ahead_ns;
    /* The file may have been empty when the recording's start was sought. */
    if (!recording->start_unix_ns)
        recording->start_unix_ns = MAX(start_unix_ns, 0);
    if (start_unix_ns > recording->start_unix_ns)
        collector->account.start_ns =
            MIN((guint64)(start_unix_ns - recording->start_unix_ns), LATEST_NS);
    set_command(&collector->command, run->command, run->n_command);
    collector->host = profile_string(loader->profile, run->host);
    collector->rank = run->has_rank ? (gint64)run->rank : NO_RANK;
    if (run->job)
        collector->job = load_job(loader->profile, run->job);
    collector->pid = run->collector_pid;
    collector->start_ticks = run->collector_start_ticks;
    collector->cpus = run->cpus;
    collector->cpu_list = profile_string(loader->profile, run->cpu_list);
    collector->cpu_quota = run->cpu_quota;
    collector->host_memory = run->host_memory;
    collector->page_size = run->page_size;
    collector->memory_limit = run->memory_limit;
    collector->memory_limit_source = profile_string(loader->profile, run->memory_limit_source);
    recording->rank_count = MAX(recording->rank_count, run->rank_count);

    loader->has_run = TRUE;
    loader->why_no_mpi = !run->has_mpi ? NOT_COUNTED_THEN
                         : run->mpi    ? NULL
                                       : "the run had --mpi off";
    loader->heap_on = run->heap_mode != ASSAY__HEAP_MODE__HEAP_OFF;
    loader->heap_exact = run->heap_mode == ASSAY__HEAP_MODE__HEAP_EXACT;
    collector->is_traced = run->trace;
    collector->syscalls = profile_string(loader->profile, run->syscalls);
    collector->is_joined = run->has_joined_pid;
    collector->counts_calls = run->calls;
    if (run->check && (guint)run->check->engine <= ENGINE_HELGRIND)
        collector->engine = (Engine)run->check->engine;
    loader->off_cpu = run->off_cpu;
    loader->cpu_period_ns = run->cpu_period_ns;
    loader->event_period = run->event_period;
    for (gsize i = 0; i < run->n_hooked_metrics; i++)
        if (metric_numbered(run->hooked_metrics[i]) < METRIC_TYPE_COUNT)
            loader->is_hooked[metric_numbered(run->hooked_metrics[i])] = TRUE;
    if (run->check)
        load_check(loader, run->check);
    if (run->event && *run->event) {
        const char *name = profile_string(loader->profile, run->event);
        MetricType type = metric_type_of_event(name);
        type.labels = metric_types[METRIC_EVENT].labels;
        loader->event = profile_metric(loader->profile, type);
    }
}

void load_process(FileLoader *loader, const Assay__Process *record)
{
    Process *process = loader_process(loader, record->id);
    process->pid = record->pid;
    process->parent = record->parent ? loader_process(loader, record->parent) : NULL;
    set_command(&process->command, record->command, record->n_command);
    if (record->has_rank)
        process->rank = record->rank;
    Recording *recording = loader->recording;
    recording->rank_count = MAX(recording->rank_count, record->rank_count);
    if (record->ending || record->has_end_ns)
        process->ending = loader_ending(record->ending);

    Account *account = &process->account;
    account->start_ns = loader_time(loader, record->start_ns);
    account->end_ns = OPTIONAL_TIME(loader, record, end_ns);
    if (record->has_user_ns)
        account->usage[USAGE_USER] = record->user_ns;
    if (record->has_system_ns)
        account->usage[USAGE_SYSTEM] = record->system_ns;
    account->usage[USAGE_PEAK_RSS] =
        figure_max(account->usage[USAGE_PEAK_RSS], PB_FIGURE(record, peak_rss));
    account->peak_memory = figure_max(account->peak_memory, PB_FIGURE(record, peak_memory));
    process->is_fork = record->is_fork;
    load_reaping(loader, process, record);
}

void load_image(FileLoader *loader, const Assay__Image *record)
{
    LoadedImage *loaded = loader_image(loader, record->id);
    *loaded->image = (Image){
        .process = loader_process(loader, record->process),
        .executable = profile_string(loader->profile, record->executable),
        .start_ns = loader_time(loader, record->start_ns),
        .end_ns = OPTIONAL_TIME(loader, record, end_ns),
        .watch = record->watch == ASSAY__IMAGE__WATCH__AGENT     ? WATCH_AGENT
                 : record->watch == ASSAY__IMAGE__WATCH__OUTSIDE ? WATCH_OUTSIDE
                                                                 : WATCH_NONE,
        .heap_measured = record->heap_measured != 0,
        .has_calls = loaded->image->has_calls,
        .mpi = loaded->image->mpi,
        .mpi_state = loaded->image->mpi_state,
        .heap_peak_ns = OPTIONAL_TIME(loader, record, heap_peak_ns),
        .refusal = profile_string(loader->profile, record->refusal),
        .child_refusal = profile_string(loader->profile, record->child_refusal),
    };
}

void load_mpi_world(FileLoader *loader, const Assay__MpiWorld *record)
{
    loader_image(loader, record->image)->image->mpi = (MpiWorld){
        .is_started = TRUE,
        .is_thread_multiple = record->is_thread_multiple != 0,
        .rank = record->has_rank ? (gint64)record->rank : NO_RANK,
        .size = record->size,
        .library = profile_string(loader->profile, record->library),
        .launch = profile_string(loader->profile, record->launch),
        .init_end_ns = OPTIONAL_TIME(loader, record, init_end_ns),
        .finalize_start_ns = OPTIONAL_TIME(loader, record, finalize_start_ns),
    };
}

void load_thread(FileLoader *loader, const Assay__Thread *record)
{
    LoadedThread *loaded = g_hash_table_lookup(loader->threads, GUINT_TO_POINTER(record->id));
    if (!loaded)
        loaded = thread_in(loader, record->id, record->image);
    loaded->image = loader_image(loader, record->image);
    Thread *thread = loaded->thread;
    thread->image = loaded->image->image;
    thread->tid = record->tid;
    thread->name = profile_string(loader->profile, record->name);
    thread->start_ns = loader_time(loader, record->start_ns);
    thread->end_ns = OPTIONAL_TIME(loader, record, end_ns);
    thread->cpu_ns = PB_FIGURE(record, cpu_ns);
}

static int by_id(gconstpointer a, gconstpointer b)
{
    return COMPARE(GPOINTER_TO_UINT(a), GPOINTER_TO_UINT(b));
}

void images_finish(FileLoader *loader)
{
    g_autoptr(GList) ids = g_list_sort(g_hash_table_get_keys(loader->images), by_id);
    for (GList *id = ids; id; id = id->next) {
        Image *image = loader_image(loader, GPOINTER_TO_UINT(id->data))->image;
        if (!image->process)
            image->process = profile_add_process(loader->profile, loader->collector);
        if (image->end_ns == NOT_MEASURED)
            image->end_ns = image->process->account.end_ns;
        g_ptr_array_add(image->process->images, image);
    }
}
