/* Says which metrics were not measured in which of a file's processes, and why. */
#include "base/containers.h"
#include "load/records/loader.h"
#include "proc/proc.h"

#define NOTABLE_HEAP (512 << 10)
#define NOT_FOLLOWED "Assay could not follow the program"
#define UNKNOWN_ABI "the program's MPI has none of the ABIs of Open MPI, MPICH and MPI 5"
#define NO_MPI_SEEN "no call of MPI_Init was seen"
#define START_LOST "the start of the recording is lost"

#define NOT_INSTRUMENTED                                                                           \
    "no function reported a call: build the program with -pg or -finstrument-functions, and link " \
    "it dynamically; or run it under 'valgrind --tool=callgrind' and give callgrind.out.PID to "   \
    "'assay report'"

gboolean collector_runs_here(const Collector *collector)
{
    return g_strcmp0(collector->host, g_get_host_name()) == 0 &&
           proc_still_runs(collector->pid, collector->start_ticks);
}

static void set_unmeasured(Metric *metric, const Process *process, const char *reason)
{
    if (reason)
        g_hash_table_insert(metric->unmeasured, (gpointer)process, (gpointer)reason);
}

/* The recording stops before it says how the process is watched. */
static gboolean only_just_started(const Process *process)
{
    return !process->images->len && process->collector->account.end_ns == NOT_MEASURED;
}

static const char *why_no_samples(const Process *process)
{
    foreach(const Image, image, process->images)
        if (image->watch != WATCH_NONE)
            return NULL;
    return only_just_started(process) ? NULL : NOT_FOLLOWED;
}

/* The samples of the file that is being loaded come last. */
static gboolean had_notable_heap(const Profile *profile, const Process *process, const Image *image)
{
    const GArray *samples = ((const Metric *)profile->metrics->pdata[METRIC_HEAP_PEAK])->samples;
    guint64 peak = 0;
    for (guint i = samples->len; image->heap_peak_ns != NOT_MEASURED && i-- > 0;) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        if (profile_process_of(profile, sample)->collector != process->collector)
            break;
        if (((const Thread *)profile->threads->pdata[sample->thread])->image == image)
            peak += sample->value;
    }
    return peak >= NOTABLE_HEAP;
}

static const char *why_no_heap(const Profile *profile, const Process *process)
{
    const GPtrArray *images = process->images;
    if (images->len && ((const Image *)images->pdata[images->len - 1])->heap_measured)
        return NULL;
    foreach(const Image, image, images)
        /* A wrapper such as env has seen nothing of the program that it became. */
        if (image->heap_measured && had_notable_heap(profile, process, image))
            return NULL;
    return only_just_started(process) ? NULL : why_no_samples(process) ? NOT_FOLLOWED : HEAP_UNSEEN;
}

static gboolean file_has_values(const FileLoader *loader, const Metric *metric)
{
    const GArray *samples = metric->samples;
    const Sample *latest = samples->len ? &g_array_index(samples, Sample, samples->len - 1) : NULL;
    return latest && profile_process_of(loader->profile, latest)->collector == loader->collector;
}

/* Without the Run record, only a metric's own values show that it was switched on. */
static const char *why_off(const FileLoader *loader, const Metric *metric, const char *reason)
{
    return loader->has_run ? reason : file_has_values(loader, metric) ? NULL : START_LOST;
}

static const char *why_not_hooked(const FileLoader *loader, const Metric *metric,
                                  const Process *process)
{
    if (!loader->is_hooked[metric->id])
        return why_off(loader, metric, NOT_COUNTED_THEN);
    const GPtrArray *images = process->images;
    return only_just_started(process) ||
                   (images->len &&
                    ((const Image *)images->pdata[images->len - 1])->watch == WATCH_AGENT)
               ? NULL
               : "Assay's agent was not in the program";
}

static void explain_metrics(FileLoader *loader, const Process *process)
{
    Metric **metrics = (Metric **)loader->profile->metrics->pdata;
    const char *no_samples =
        loader->collector->check.is_on ? "a check takes no CPU samples" : "the run had --cpu off";
    const char *off =
        loader->cpu_period_ns ? NULL : why_off(loader, metrics[METRIC_CPU], no_samples);
    set_unmeasured(metrics[METRIC_CPU], process, off ? off : why_no_samples(process));
    if (!loader->off_cpu)
        set_unmeasured(metrics[METRIC_OFF_CPU], process,
                       why_off(loader, metrics[METRIC_OFF_CPU], "the run did not have --off-cpu"));
    else if (loader->was_watch_denied && !file_has_values(loader, metrics[METRIC_OFF_CPU]))
        set_unmeasured(metrics[METRIC_OFF_CPU], process, "Assay may not trace the program");
    if (loader->event)
        set_unmeasured(loader->event, process, why_no_samples(process));
    for (MetricId id = 0; id < METRIC_TYPE_COUNT; id++) {
        Metric *metric = metrics[id];
        if (metric->type.flags & METRIC_IS_HOOKED)
            set_unmeasured(metric, process, why_not_hooked(loader, metric, process));
        /* Scans and checks explain their own. */
        if (!metric->of_heap || metric->type.flags & METRIC_IS_SCANNED || id == METRIC_LEAKED)
            continue;
        off = loader->heap_on ? NULL : why_off(loader, metric, HEAP_WAS_OFF(loader));
        if (id == METRIC_TEMPORARY && loader->has_run && !loader->heap_exact)
            off = "the run did not have --heap exact";
        else
            metric->estimated |= !loader->heap_exact;
        set_unmeasured(metric, process, off ? off : why_no_heap(loader->profile, process));
    }
}

/* A fork of an instrumented program may well make no call. */
static void explain_calls(FileLoader *loader)
{
    const Collector *collector = loader->collector;
    Metric *metric = loader->profile->metrics->pdata[METRIC_CALLS];
    g_autoptr(GHashTable) instrumented = g_hash_table_new(NULL, NULL);
    foreach(const Process, process, collector->processes)
        foreach(const Image, image, process->images)
            if (image->has_calls)
                g_hash_table_add(instrumented, (gpointer)image->executable);
    const char *reason = collector->counts_calls ? NOT_INSTRUMENTED
                         : loader->has_run       ? "the run did not have --calls"
                                                 : START_LOST;
    foreach(const Process, process, collector->processes) {
        gboolean is_counted = FALSE;
        foreach(const Image, image, process->images)
            is_counted |=
                image->has_calls || (image->watch == WATCH_AGENT &&
                                     g_hash_table_contains(instrumented, image->executable));
        set_unmeasured(metric, process, is_counted ? NULL : reason);
    }
}

/* NULL if it was not seen to call MPI_Init. */
static const MpiWorld *world_of(const Process *process)
{
    foreach(const Image, image, process->images)
        if (image->mpi.is_started)
            return &image->mpi;
    return NULL;
}

static const char *why_no_world(const FileLoader *loader)
{
    const Collector *collector = loader->collector;
    return !loader->has_run       ? START_LOST
           : collector->is_joined ? "the program was joined with -p, after its start"
           : loader->sought || collector->engine != ENGINE_NATIVE ? "a check does not count MPI"
           : loader->why_no_mpi                                   ? loader->why_no_mpi
                                                                  : NO_MPI_SEEN;
}

static const char *why_only_calls(const MpiWorld *world)
{
    return world->rank != NO_RANK               ? NULL
           : world->init_end_ns == NOT_MEASURED ? "no call of MPI_Init returned"
                                                : UNKNOWN_ABI;
}

/* A rank's scripts and helpers make no MPI calls, so they lack only what every rank lacks. */
static void explain_mpi(FileLoader *loader)
{
    const GPtrArray *processes = loader->collector->processes;
    const MpiWorld *best = NULL;
    foreach(const Process, process, processes)
        if ((!best || best->rank == NO_RANK) && world_of(process))
            best = world_of(process);
    foreach(const Process, process, processes) {
        const MpiWorld *world = world_of(process) ? world_of(process) : best;
        foreach(Metric, metric, loader->profile->metrics) {
            gboolean needs_abi = metric->id != METRIC_MPI_TIME && metric->id != METRIC_MPI_CALLS;
            if (metric->type.flags & METRIC_IS_OF_MPI && (!world || needs_abi))
                set_unmeasured(metric, process,
                               world ? why_only_calls(world) : why_no_world(loader));
        }
    }
}

static gboolean names_mpi_call(const Location *location)
{
    for (guint32 i = 0; i < location->frame_count; i++)
        if (location->frames[i].mpi_call)
            return TRUE;
    return FALSE;
}

void explain_uncounted_mpi(Profile *profile)
{
    gboolean has_mpi = FALSE;
    foreach(const Location, location, profile->locations)
        has_mpi |= names_mpi_call(location);
    if (!has_mpi || notes_have(profile->notes, "sanitizer-mpi"))
        return;
    g_autofree guint8 *is_in_call = g_new0(guint8, profile->nodes->len);
    for (guint32 stack = 1; stack < profile->nodes->len; stack++)
        is_in_call[stack] = is_in_call[profile_node(profile, stack).parent] ||
                            names_mpi_call(profile_leaf(profile, stack));
    const Metric *cpu = profile->metrics->pdata[METRIC_CPU],
                 *calls = profile->metrics->pdata[METRIC_MPI_CALLS];
    for (guint i = 0; i < cpu->samples->len; i++) {
        const Sample *sample = &g_array_index(cpu->samples, Sample, i);
        if (is_in_call[sample->stack] &&
            !g_strcmp0(g_hash_table_lookup(calls->unmeasured, profile_process_of(profile, sample)),
                       NO_MPI_SEEN)) {
            profile_note(profile, "uncounted-mpi",
                         "The program spent CPU time in MPI, but its calls were not counted: its "
                         "MPI is linked statically, is called through dlsym, or ran without "
                         "Assay's agent.");
            return;
        }
    }
}

void explain_file(FileLoader *loader)
{
    Collector *collector = loader->collector;
    if (collector->ending.kind == ENDING_UNKNOWN && collector_runs_here(collector))
        collector->ending.kind = ENDING_RUNNING;
    if (loader->event) {
        loader->event->counts_samples = TRUE;
        collector->event = loader->event->type.name;
    }
    foreach(Process, process, collector->processes) {
        if (process->ending.kind == ENDING_UNKNOWN && collector->ending.kind == ENDING_RUNNING)
            process->ending.kind = ENDING_RUNNING;
        explain_metrics(loader, process);
    }
    explain_calls(loader);
    explain_mpi(loader);
}
