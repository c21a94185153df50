#include "analysis/measures/study.h"

#include "analysis/measures/endings.h"
#include "base/containers.h"

/* Of the CPU time of the busiest thread under the same `assay run`. */
#define WORKING_SHARE 0.05

static gboolean has_several_ranks(const Query *query)
{
    gint64 first = NO_RANK;
    foreach(const Process, process, query->processes) {
        if (first != NO_RANK && process->rank != NO_RANK && process->rank != first)
            return TRUE;
        first = MAX(first, process->rank);
    }
    return FALSE;
}

gboolean has_mpi_world(const Query *query)
{
    foreach(const Thread, thread, query->threads)
        if (thread->image->mpi.size > 1)
            return TRUE;
    return FALSE;
}

/* Ranks that ran for different times cannot be compared, and a crash explains why others wait. */
static gboolean has_balance(const Query *query)
{
    gboolean has_ranks = has_several_ranks(query) || has_mpi_world(query);
    foreach(const Process, process, query->processes)
        if (has_ranks && was_struck(process))
            return FALSE;
    return !first_crash(query) &&
           (has_ranks || g_hash_table_contains(query->profile->markers, MARKER_OPENMP_WAIT));
}

static const Metric *work_of(const Query *query)
{
    const Metric *cpu = query_metric(query, METRIC_CPU);
    const Metric *own = query->profile->default_metric;
    if (!query_unmeasured(query, cpu))
        return cpu;
    gboolean is_work = own && own->type.kind == METRIC_FLOW && own->type.unit != UNIT_BYTES &&
                       !own->of_heap && own != query_metric(query, METRIC_OFF_CPU);
    return is_work && !query_unmeasured(query, own) ? own : NULL;
}

static void keep_path(guint32 stack, const GPtrArray *frames, Weight weight, gpointer data)
{
    Study *study = data;
    g_ptr_array_extend(study->frames, (GPtrArray *)frames, NULL, NULL);
    g_array_append_vals(study->paths, &(CallPath){stack, weight, NULL, frames->len}, 1);
    weight_add(&study->work_total, weight);
}

static void gather_paths(Study *study)
{
    query_each_stack(study->query, study->work, keep_path, study);
    const Frame *const *frames = (const Frame *const *)study->frames->pdata;
    foreach_value(CallPath, path, study->paths) {
        path->frames = frames;
        frames += path->depth;
    }
}

static void choose_working_threads(Study *study)
{
    g_autoptr(GHashTable) busiest = g_hash_table_new(NULL, NULL); /* Collector -> ThreadLoad */
    gboolean has_ranks = FALSE;
    foreach(const Thread, thread, study->query->threads) {
        const Process *process = thread->image->process;
        const ThreadLoad *other = g_hash_table_lookup(busiest, process->collector);
        if (!other || study->loads[thread->index].cpu > other->cpu)
            g_hash_table_insert(busiest, process->collector, &study->loads[thread->index]);
        has_ranks |= process->rank != NO_RANK;
    }
    foreach(const Thread, thread, study->query->threads) {
        const Process *process = thread->image->process;
        const ThreadLoad *most = g_hash_table_lookup(busiest, process->collector);
        ThreadLoad *load = &study->loads[thread->index];
        load->works = (!has_ranks || process->rank != NO_RANK) &&
                      (load == most || load->cpu > WORKING_SHARE * most->cpu);
    }
}

static void gather_waits(Study *study, const Metric *metric)
{
    g_autoptr(GPtrArray) waits = query_samples(study->query, metric);
    foreach(Sample, wait, waits) {
        ThreadLoad *load = &study->loads[wait->thread];
        gboolean is_blocked = !wait_is(study, wait, MARKER_NO_CORE);
        *(is_blocked ? &load->blocked : &load->no_core) += wait->value;
        load->locked += wait_is(study, wait, MARKER_LOCK) ? wait->value : 0;
        if (load->works)
            g_ptr_array_add(study->waits, wait);
        if (load->works && is_blocked)
            study->effort += wait->value;
    }
}

static void gather_loads(Study *study)
{
    g_autoptr(GPtrArray) samples = query_samples(study->query, study->work);
    foreach(const Sample, sample, samples)
        study->loads[sample->thread].cpu += sample->value;
    choose_working_threads(study);
    gather_waits(study, study_metric(study, METRIC_OFF_CPU));
    gather_waits(study, query_metric(study->query, METRIC_WAITS));
}

Study *study_new(Query *query)
{
    const Filter *filter = query->filter;
    Study *study = g_new(Study, 1);
    *study = (Study){
        .query = query,
        .totals = query_totals(query),
        .balance = has_balance(query) ? balance_new(query) : NULL,
        .has_all_stacks =
            !filter->focus && !filter->ignore && !filter->thread && !query_filters_labels(query),
        .work = work_of(query),
        .paths = g_array_new(FALSE, FALSE, sizeof(CallPath)),
        .loads = g_new0(ThreadLoad, query->profile->threads->len),
        .waits = g_ptr_array_new(),
        .strings = g_ptr_array_new_with_free_func(g_free),
        .frames = g_ptr_array_new(),
    };
    if (study->work)
        gather_paths(study);
    study->effort = study->work_total.value;
    if (study->work == study_metric(study, METRIC_CPU))
        gather_loads(study);
    return study;
}

void study_free(Study *study)
{
    g_clear_pointer(&study->balance, balance_free);
    g_array_unref(study->paths);
    g_free(study->loads);
    g_ptr_array_unref(study->waits);
    g_ptr_array_unref(study->strings);
    g_ptr_array_unref(study->frames);
    g_free(study);
}

double study_no_core_share(const Study *study)
{
    guint64 cpu = 0, no_core = 0;
    foreach(const Thread, thread, study->query->threads) {
        const ThreadLoad *load = &study->loads[thread->index];
        cpu += load->works ? load->cpu : 0;
        no_core += load->works ? load->no_core : 0;
    }
    return (double)no_core / MAX(cpu + no_core, 1);
}

gboolean study_lacks_cores(const Study *study)
{
    return study_no_core_share(study) > MOST_NO_CORE || (study->balance && study->balance->starved);
}

gboolean study_has_enough_work(const Study *study)
{
    Weight total = study->work_total;
    return study->work &&
           (study->work->counts_samples ? total.samples : total.value) >= ENOUGH_SAMPLES;
}

CallPath path_of(Query *query, const Metric *metric, guint32 stack, GPtrArray *frames)
{
    query_frames(query, metric, stack, frames);
    return (CallPath){stack, {0}, (const Frame *const *)frames->pdata, frames->len};
}

gboolean wait_is(const Study *study, const Sample *wait, const char *marker)
{
    return wait->stack &&
           frame_is_marker(profile_leaf(study->query->profile, wait->stack)->frames, marker);
}
