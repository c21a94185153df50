/* The beginning and the end of a collector's file. */
#include "collect/parts.h"

#include "base/error.h"
#include "base/ranges.h"
#include "base/secrets.h"
#include "recording/reader.h"

#include <sched.h>
#include <unistd.h>

/* Those that we hold, and room to read /proc and to take an agent's segment. */
#define LEAST_DESCRIPTORS 16
#define LONGEST_EXTRACTING (10 * SECOND)
#define EXTRACT_POLL_US 2000

G_STATIC_ASSERT((int)HEAP_MODE_EXACT == ASSAY__HEAP_MODE__HEAP_EXACT);

/* Returns `record`, which then borrows from the environment; or NULL outside a job. */
static Assay__Job *describe_job(Assay__Job *record, char **environment)
{
    BatchJob job;
    if (!batch_job_read(environment, &job))
        return NULL;
    assay__job__init(record);
    record->scheduler = (char *)job.scheduler;
    record->id = (char *)job.id;
    record->name = (char *)job.name;
    record->user = (char *)job.user;
    record->step = (char *)job.step;
    record->array_id = (char *)job.array_id;
    record->array_task = (char *)job.array_task;
    record->restarts = (char *)job.restarts;
    return record;
}

static char *list_cpus(const cpu_set_t *cpus)
{
    g_autoptr(GArray) ranges = ranges_new();
    for (guint cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus))
            ranges_add(ranges, cpu);
    return ranges_format(ranges);
}

static void write_run(const Collection *collection)
{
    const CollectOptions *options = collection->options;
    const AgentSettings *settings = &collection->plan.settings;
    const Folder *folder = collection->folder;
    const JobLimit *job_limit = &collection->job_limit;
    Assay__Run run = ASSAY__RUN__INIT;
    run.run_id = folder->run_id;
    g_auto(GStrv) command = secrets_mask_command(options->command);
    run.command = command;
    run.n_command = g_strv_length(options->command);
    run.host = (char *)g_get_host_name();
    run.assay_version = (char *)ASSAY_VERSION;
    PB_SET(&run, start_unix_ns, clock_ns(CLOCK_REALTIME) - (now_ns() - collection->start_ns));
    if (folder->rank.known && folder->clock.error_ns) {
        PB_SET(&run, clock_ahead_ns, folder->clock.ahead_ns);
        PB_SET(&run, clock_error_ns, folder->clock.error_ns);
    }
    PB_SET(&run, collector_pid, getpid());
    ProcStat stat;
    if (proc_stat(getpid(), &stat))
        PB_SET(&run, collector_start_ticks, stat.start_ticks);
    if (folder->rank.known)
        PB_SET(&run, rank, folder->rank.rank);
    if (folder->rank.count)
        PB_SET(&run, rank_count, folder->rank.count);
    cpu_set_t cpus;
    if (sched_getaffinity(options->target ? options->target->pid : 0, sizeof cpus, &cpus) == 0)
        PB_SET(&run, cpus, CPU_COUNT(&cpus));
    g_autofree char *cpu_list = run.cpus ? list_cpus(&cpus) : NULL;
    run.cpu_list = cpu_list;
    if (job_limit->cpu_quota)
        PB_SET(&run, cpu_quota, job_limit->cpu_quota);
    PB_SET(&run, page_size, getpagesize());
    PB_SET(&run, host_memory, (guint64)sysconf(_SC_PHYS_PAGES) * getpagesize());
    guint32 hooked[METRIC_TYPE_COUNT];
    run.hooked_metrics = hooked;
    for (MetricId id = 0; id < METRIC_TYPE_COUNT; id++)
        if (metric_types[id].flags & METRIC_IS_HOOKED)
            hooked[run.n_hooked_metrics++] = metric_types[id].number;
    Assay__Check check;
    g_auto(GStrv) engine_arguments =
        secrets_mask_command(options->check ? options->check->engine_arguments : NULL);
    if (options->check) {
        check = *options->check;
        check.engine_arguments = engine_arguments;
        run.check = &check;
    }
    run.syscalls = (char *)options->syscalls.list;
    if (options->target)
        PB_SET(&run, joined_pid, options->target->pid);
    if (options->trace)
        PB_SET(&run, trace, TRUE);
    if (options->calls)
        PB_SET(&run, calls, TRUE);
    PB_SET(&run, mpi, options->mpi);
    if (options->off_cpu)
        PB_SET(&run, off_cpu, TRUE);
    if (settings->cpu_period_ns)
        PB_SET(&run, cpu_period_ns, settings->cpu_period_ns);
    PB_SET(&run, heap_mode, (Assay__HeapMode)settings->heap_mode);
    if (settings->heap_mode == HEAP_MODE_SAMPLED)
        PB_SET(&run, heap_gap, HEAP_GAP);
    if (settings->event_period) {
        run.event = (char *)options->event->name;
        PB_SET(&run, event_period, settings->event_period);
    }
    if (options->memory_limit && (!job_limit->limit || options->memory_limit <= job_limit->limit)) {
        PB_SET(&run, memory_limit, options->memory_limit);
        run.memory_limit_source = (char *)"--limit-memory";
    } else if (job_limit->limit) {
        PB_SET(&run, memory_limit, job_limit->limit);
        run.memory_limit_source = (char *)job_limit->source;
    }
    /* A joined process may be in a job that we are not in. */
    g_auto(GStrv) environment =
        options->target ? proc_read_strings(options->target->pid, "environ") : g_get_environ();
    Assay__Job job;
    run.job = describe_job(&job, environment);
    /* LSF names a job after its whole command line. */
    g_autofree char *job_name = run.job ? secrets_mask_text(job.name) : NULL;
    job.name = job_name;
    WRITER_ADD(journal_writer(collection->journal), RUN, run, &run);
}

static void write_end(Collection *collection)
{
    const Outcome *outcome = &collection->outcome;
    gboolean is_joined = collection->tree->is_joined;
    Assay__Ending ending = ASSAY__ENDING__INIT;
    ending_from_wait_status(&ending, outcome->wait_status);
    Assay__End record = ASSAY__END__INIT;
    PB_SET(&record, time_ns, journal_time(collection->journal, collection->end_ns));
    record.ending = is_joined ? &tree_root(collection->tree)->ending : &ending;
    record.usage = is_joined ? NULL : &collection->program_usage;
    record.orphans = collection->orphans_usage.has_user_ns ? &collection->orphans_usage : NULL;
    if (outcome->killed_at_memory)
        PB_SET(&record, killed_at_memory, outcome->killed_at_memory);
    gint64 kills = job_limit_kills(&collection->job_limit) - collection->earlier_kills;
    if (collection->earlier_kills >= 0 && kills >= 0)
        PB_SET(&record, out_of_memory_kills, kills);
    gint64 throttled_ns = job_limit_throttled_ns(&collection->job_limit);
    if (collection->earlier_throttled_ns >= 0 && throttled_ns >= collection->earlier_throttled_ns)
        PB_SET(&record, throttled_ns, throttled_ns - collection->earlier_throttled_ns);
    WRITER_ADD(journal_writer(collection->journal), END, end, &record);
}

void collection_prepare(Collection *collection, pid_t pid, char **environment)
{
    Plan *plan = &collection->plan;
    *plan = plan_measurement(collection->options,
                             collection->listener ? listener_channel(collection->listener) : 0);
    for (guint i = 0; i < G_N_ELEMENTS(plan->refusals); i++)
        if (plan->refusals[i].text && collection->folder->rank.rank == 0)
            complain("%s", plan->refusals[i].text);
    collection->job_limit = job_limit_of(pid, environment);
    collection->earlier_kills = job_limit_kills(&collection->job_limit);
    collection->earlier_throttled_ns = job_limit_throttled_ns(&collection->job_limit);
}

void collection_clear(Collection *collection)
{
    g_clear_pointer(&collection->tree, tree_free);
    g_clear_pointer(&collection->journal, journal_free);
    g_clear_pointer(&collection->listener, listener_free);
    plan_clear(&collection->plan);
    job_limit_clear(&collection->job_limit);
}

static void note_few_descriptors(Journal *journal)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur < LEAST_DESCRIPTORS)
        journal_note(journal, "few-descriptors",
                     "With only %u descriptors, Assay may miss stacks, and may lose a process or "
                     "list it twice: raise ulimit -n to %d or more.",
                     (guint)limit.rlim_cur, LEAST_DESCRIPTORS);
}

void collection_begin(Collection *collection)
{
    const CollectOptions *options = collection->options;
    const Plan *plan = &collection->plan;
    Folder *folder = collection->folder;
    guint64 start_ns = collection->start_ns;
    own_limits_raise();
    collection->recovery = recovery_new(folder);
    if (collection->tracing.path && !collection->tracing.error)
        recovery_hold(collection->recovery, RECORDING_SYSCALLS_SUFFIX, collection->tracing.file);
    collection->queue = file_queue_new(folder->fd);
    folder_remove_other_runs(folder, collection->queue);
    collection->journal = journal_new_for_queue(collection->queue, start_ns);
    if (folder->path)
        holdings_store_in(journal_holdings(collection->journal), folder->path);
    write_run(collection);
    for (guint i = 0; i < G_N_ELEMENTS(plan->refusals); i++)
        if (plan->refusals[i].text)
            journal_note(collection->journal, plan->refusals[i].code, "%s", plan->refusals[i].text);
    note_few_descriptors(collection->journal);
    tracing_explain(&collection->tracing, collection->journal, folder);
    writer_flush(journal_writer(collection->journal));
    collection->timeout_ns =
        options->timeout_ns ? start_ns + MIN(options->timeout_ns, G_MAXINT64) : NEVER;
    collection->terminate_ns = collection->kill_ns = NEVER;
    collection->schedule = schedule_start(start_ns, options->interval_ns);
    collection->schedule.is_hurried = options->memory_limit || options->trace || options->target;
    collection->schedule.limit =
        options->memory_limit ? options->memory_limit : collection->job_limit.limit;
}

static void note_unseen_ranks(const Collection *collection)
{
    guint seen = g_hash_table_size(collection->tree->ranks), count = collection->tree->rank_count;
    g_autofree char *program = g_path_get_basename(collection->options->command[0]);
    if (!collection->folder->rank.known && seen < count)
        journal_note(collection->journal, "launcher-inside",
                     "Only this node's ranks were measured, %u of %u: for all of them, use "
                     "'%s ... assay run -- PROGRAM'.",
                     seen, count, program);
}

static void close_file(Collection *collection, Folder *folder, FolderWait *wait)
{
    file_queue_add_call(collection->queue, recovery_run, collection->recovery);
    file_queue_close(collection->queue);
    while (!file_queue_has_closed(collection->queue)) {
        if (folder_wait_lasts(wait))
            continue;
        complain("the recording is incomplete: gave up waiting for %s", folder->file);
        g_clear_pointer(&folder->path, g_free);
        return;
    }
    const int errors[] = {file_queue_free(collection->queue),
                          recovery_finish(collection->recovery, folder)};
    for (gsize i = 0; i < G_N_ELEMENTS(errors) && !collection->outcome.write_error; i++)
        collection->outcome.write_error = errors[i];
}

/* Briefly and in silence: only names depend on them, and it may be a binary's server that hangs. */
static void await_extracts(const Collection *collection, FolderWait wait)
{
    Holdings *holdings = journal_holdings(collection->journal);
    wait.purpose = NULL;
    wait.end_ns = MIN(wait.end_ns, wait.start_ns + LONGEST_EXTRACTING);
    while (collection->folder->path &&
           !holdings_finish(holdings, rank_has_peers(collection->folder->rank)) &&
           folder_wait_lasts(&wait))
        g_usleep(EXTRACT_POLL_US);
    holdings_stop_storing(holdings);
}

static gboolean was_killed_by_kernel(Collection *collection)
{
    int status = collection->outcome.wait_status;
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && collection->earlier_kills >= 0 &&
           job_limit_kills(&collection->job_limit) > collection->earlier_kills;
}

Outcome collection_finish(Collection *collection)
{
    Folder *folder = collection->folder;
    tree_gauge_reaped(collection->tree);
    if (was_killed_by_kernel(collection))
        tree_store_last_gain(collection->tree, collection->end_ns);
    tree_store_reading(collection->tree, collection->end_ns);
    tree_leave(collection->tree, collection->end_ns);
    tree_drain(collection->tree, collection->end_ns);
    note_unseen_ranks(collection);
    writer_flush(journal_writer(collection->journal));
    folder->is_hurried = collection->was_terminated || collection->outcome.timed_out;
    FolderWait wait = folder_wait_start(folder, "to write the rest of the recording");
    collection->outcome.write_error = tracing_finish(&collection->tracing, &wait);
    /* If we were stopped, the program may have ended long ago; its agent knows when. */
    if (collection->has_woken)
        collection->end_ns = tree_root(collection->tree)->end_ns;
    write_end(collection);
    writer_flush(journal_writer(collection->journal));
    close_file(collection, folder, &wait);
    await_extracts(collection, wait);
    collection->outcome.has_crash = journal_crash_count(collection->journal) > 0;
    collection->outcome.binaries = journal_pinned(collection->journal);
    return collection->outcome;
}
