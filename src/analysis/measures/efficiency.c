/* Time is useful while a thread is outside MPI and does not wait in OpenMP. */
#include "analysis/measures/efficiency.h"

#include "base/containers.h"

/* Each rank's time outside MPI counts once for each of its threads, as their useful time does. */
typedef struct {
    double sum;
    guint64 longest;
} Spread;

typedef struct {
    Spread useful, outside_mpi;
    gboolean saw_mpi;
} JobTimes;

static void spread_add(Spread *spread, guint64 ns)
{
    spread->sum += ns;
    spread->longest = MAX(spread->longest, ns);
}

static guint64 less(guint64 whole, guint64 part)
{
    return whole - MIN(whole, part);
}

/* Threads that follow one another would each count as idle for the others' lives. */
static gboolean is_one_team(const GArray *workers)
{
    const Image *image = g_array_index(workers, Worker, 0).thread->image;
    guint64 last_start = 0, first_end = NOT_MEASURED;
    foreach_value(const Worker, worker, workers) {
        if (worker->thread->image != image)
            return FALSE;
        last_start = MAX(last_start, worker->thread->start_ns);
        first_end = MIN(first_end, worker->thread->end_ns);
    }
    return last_start <= first_end;
}

static void add_rank(Efficiency *efficiency, JobTimes *job, const Profile *profile,
                     const RankTimes *rank)
{
    const Worker *lead = &g_array_index(rank->workers, Worker, 0);
    guint64 span = lead->busy + rank->in_mpi;
    if (lead->is_counted) {
        const MpiWorld *world = &lead->thread->image->mpi;
        span =
            thread_time_within(profile, lead->thread, world->init_end_ns, world->finalize_start_ns);
    } else if (!rank->in_mpi) {
        foreach_value(const Worker, worker, rank->workers)
            span = MAX(span, worker->busy);
    }
    guint64 outside = less(span, rank->in_mpi);
    foreach_value(const Worker, worker, rank->workers) {
        /* The lead alone runs what comes before MPI_Init and after MPI_Finalize. */
        guint64 useful = worker->is_counted && worker == lead
                             ? less(outside, less(lead->busy, lead->useful))
                             : MIN(worker->useful, span);
        spread_add(&job->useful, rank->workers->len > 1 ? useful : outside);
        spread_add(&job->outside_mpi, outside);
    }
    job->saw_mpi |= lead->is_counted || rank->time[ACTIVITY_MPI] || rank->time[ACTIVITY_MPI_SETUP];
    efficiency->threads += rank->workers->len;
    efficiency->elapsed_ns = MAX(efficiency->elapsed_ns, span);
    efficiency->is_estimated |= !lead->is_counted || rank->workers->len > 1;
}

static EfficiencyFactors factors_of(Spread spread, const Efficiency *efficiency)
{
    double mean = spread.sum / efficiency->threads, elapsed = efficiency->elapsed_ns;
    return (EfficiencyFactors){spread.longest ? mean / spread.longest : 1, spread.longest / elapsed,
                               mean / elapsed};
}

static double ratio(double whole, double part)
{
    return part > 0 ? whole / part : 1;
}

static const char *why_not(const Study *study, const Efficiency *efficiency)
{
    const Query *query = study->query;
    const GPtrArray *recordings = query->profile->recordings;
    if (!study->has_all_stacks)
        return "the filters leave out a part of the time";
    if (recordings->len > 1)
        return "these are several runs; 'assay scale' compares them";
    if (((const Recording *)recordings->pdata[0])->missing_ranks && !query->filter->ranks)
        return "ranks are missing";
    if (!efficiency->elapsed_ns)
        return "the range of time holds none of the parallel run";
    if (efficiency->is_estimated && !study_has_enough_work(study))
        return "there are too few CPU samples";
    foreach_value(const RankTimes, rank, study->balance->ranks)
        if (!is_one_team(rank->workers))
            return "the OpenMP threads are not one team that lasts";
    return NULL;
}

Efficiency efficiency_of(const Study *study)
{
    const Balance *balance = study->balance;
    if (!balance)
        return (Efficiency){.has_mpi = has_mpi_world(study->query),
                            .not_measured = "a rank crashed or was killed"};
    Efficiency efficiency = {.ranks = balance->ranks->len};
    JobTimes job = {0};
    foreach_value(const RankTimes, rank, balance->ranks)
        add_rank(&efficiency, &job, study->query->profile, rank);
    efficiency.has_mpi = job.saw_mpi && (efficiency.ranks > 1 || has_mpi_world(study->query));
    /* Of ranks whose MPI is not seen, the time in it would pass for work. */
    efficiency.has_openmp =
        efficiency.threads > efficiency.ranks && (efficiency.has_mpi || efficiency.ranks == 1);
    if ((!efficiency.has_mpi && !efficiency.has_openmp) ||
        (efficiency.not_measured = why_not(study, &efficiency)))
        return efficiency;
    EfficiencyFactors whole = efficiency.whole = factors_of(job.useful, &efficiency);
    EfficiencyFactors mpi = efficiency.mpi = factors_of(job.outside_mpi, &efficiency);
    efficiency.openmp = (EfficiencyFactors){ratio(whole.load_balance, mpi.load_balance),
                                            ratio(whole.communication, mpi.communication),
                                            ratio(whole.parallel, mpi.parallel)};
    return efficiency;
}
