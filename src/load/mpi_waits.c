/* Estimates from the sampled calls which part of each exact sample of mpi-time was waiting. */
#include "load/mpi_waits.h"

#include <math.h>

/* What some sampled calls stand for. */
typedef struct {
    double calls, time, wait;
} CallSums;

/* One thread's calls from one stack, with one set of labels. */
typedef struct {
    Sample id;
    double time, count; /* exact */
    GPtrArray *calls;   /* of SampledCall, in order; or NULL */
    CallSums sure;      /* those that were certain to be sampled */
    CallSums rest;
    double stuck; /* in a call that never returned, which began at `stuck_from` */
    double stuck_from;
    double usual, unseen_share; /* see unseen_wait() */
    double wait;
} CallSite;

static guint hash_site(gconstpointer key)
{
    const Sample *id = key;
    return wide_hash(pair_key(id->thread, id->stack)) + 31 * id->labels;
}

static gboolean same_site(gconstpointer left, gconstpointer right)
{
    const Sample *a = left, *b = right;
    return a->thread == b->thread && a->stack == b->stack && a->labels == b->labels;
}

static void free_site(gpointer site)
{
    g_clear_pointer(&((CallSite *)site)->calls, g_ptr_array_unref);
    g_free(site);
}

static double length_of(const SampledCall *call)
{
    return call->to - call->from;
}

static double transfer_of(const SampledCall *call)
{
    return length_of(call) - call->wait;
}

static int by_transfer(gconstpointer a, gconstpointer b)
{
    return COMPARE(transfer_of(*(SampledCall *const *)a), transfer_of(*(SampledCall *const *)b));
}

/*
 * How long the site's calls take once their last partner has come; infinite if that is not known.
 * Where each was seen in part, the last is among the seen as often as that, and then it is short.
 */
static double usual_transfer(const CallSite *site)
{
    g_autoptr(GPtrArray) waiters = g_ptr_array_new();
    double whole = 0, transfer = 0, seen = 0;
    foreach(SampledCall, call, site->calls) {
        whole += call->seen >= 1;
        transfer += call->seen >= 1 ? transfer_of(call) : 0;
        seen += call->wait > 0 ? call->seen : 0;
        if (call->wait > 0)
            g_ptr_array_add(waiters, call);
    }
    if (!waiters->len)
        return INFINITY;
    if (whole > 0)
        return transfer / whole;
    g_ptr_array_sort(waiters, by_transfer);
    return transfer_of(waiters->pdata[(guint)(seen / 2)]);
}

static void add_call(CallSums *sums, const SampledCall *call, double share)
{
    sums->calls += share / call->chance;
    sums->time += share * length_of(call) / call->chance;
    sums->wait += share * call->stands_for;
}

/* The time that a call which was seen in part took beyond the usual is a wait for the others. */
static double unseen_wait(const CallSite *site, const SampledCall *call)
{
    double more = call->seen < 1 ? MAX(transfer_of(call) - site->usual, 0) : 0;
    return site->unseen_share * more / call->chance;
}

static void sum_up(CallSite *site)
{
    site->usual = usual_transfer(site);
    site->unseen_share = 1;
    /* Transfers vary too. On average, an unseen operation adds no more waiting than a seen one. */
    double unseen = 0, most = 0;
    foreach(const SampledCall, call, site->calls) {
        unseen += unseen_wait(site, call);
        most += call->stands_for * (1 / call->seen - 1);
    }
    site->unseen_share = unseen > most ? most / unseen : 1;
    foreach(const SampledCall, call, site->calls) {
        CallSums *sums = call->chance >= 1 ? &site->sure : &site->rest;
        add_call(sums, call, 1);
        sums->wait += unseen_wait(site, call);
    }
}

static double share_of(CallSums sums)
{
    return sums.time > 0 ? MIN(sums.wait / sums.time, 1) : 0;
}

/* The two estimates for `calls` that took `time`: by the share of waiting, and by the transfer. */
static double by_share(CallSums sample, double time)
{
    return time * share_of(sample);
}

static double less_transfer(CallSums sample, double time, double calls)
{
    return MAX(time - calls * MAX(sample.time - sample.wait, 0) / MAX(sample.calls, 1), 0);
}

/* Whether the calls differ less in their transfer than in their share of waiting. */
static gboolean has_steady_transfer(const CallSite *site)
{
    CallSums rest = site->rest;
    double share = share_of(rest), mean = (rest.time - rest.wait) / rest.calls;
    double share_error = 0, transfer_error = 0;
    foreach(const SampledCall, call, site->calls) {
        double time = length_of(call) / call->chance;
        double wait = call->stands_for + unseen_wait(site, call);
        share_error += (1 - call->chance) * pow(wait - share * time, 2);
        transfer_error += (1 - call->chance) * pow(time - wait - mean / call->chance, 2);
    }
    return transfer_error < share_error;
}

/* For calls of which none was sampled: the less of what similar ones suggest. */
static double by_analogy(CallSums similar, double time, double calls)
{
    return MIN(by_share(similar, time), less_transfer(similar, time, calls));
}

static void estimate_sampled(CallSite *site)
{
    double time = site->time - site->stuck;
    sum_up(site);
    double sure = MIN(site->sure.wait, by_share(site->sure, time));
    time = MAX(time - site->sure.time, 0);
    double calls = MAX(site->count - site->sure.calls, 0);
    double rest = site->rest.calls <= 0                    ? by_analogy(site->sure, time, calls)
                  : calls > 0 && has_steady_transfer(site) ? less_transfer(site->rest, time, calls)
                                                           : by_share(site->rest, time);
    site->wait = sure + rest;

    double seen[2] = {0}, due[2] = {rest, sure};
    foreach(const SampledCall, call, site->calls)
        seen[call->chance >= 1] += call->stands_for;
    foreach(SampledCall, call, site->calls) {
        gboolean is_sure = call->chance >= 1;
        if (call->stands_for > 0)
            call->stands_for *= (seen[!is_sure] > 0 ? due[is_sure] : site->wait) / seen[is_sure];
    }
}

/* The same line in other ranks, with the same size. */
static gpointer pool_key(const Profile *profile, const CallSite *site)
{
    return pair_key(site->id.stack, profile_label(profile, site->id.labels, LABEL_SIZE));
}

static void estimate_sites(const Profile *profile, const GPtrArray *sites)
{
    g_autoptr(GHashTable) pools = g_hash_table_new_full(wide_hash, NULL, NULL, g_free);
    foreach(CallSite, site, sites) {
        if (!site->calls)
            continue;
        estimate_sampled(site);
        CallSums *pool = g_hash_table_lookup(pools, pool_key(profile, site));
        if (!pool)
            g_hash_table_insert(pools, pool_key(profile, site), pool = g_new0(CallSums, 1));
        *pool = (CallSums){pool->calls + site->count, pool->time + site->time - site->stuck,
                           pool->wait + site->wait};
    }
    foreach(CallSite, site, sites) {
        const CallSums *pool = g_hash_table_lookup(pools, pool_key(profile, site));
        if (!site->calls && pool)
            site->wait = by_analogy(*pool, site->time - site->stuck, site->count);
        site->wait += site->stuck;
    }
}

static double time_unaccounted(const CallSite *site)
{
    double time = site->time;
    for (guint i = 0; site->calls && i < site->calls->len; i++)
        time -= length_of(site->calls->pdata[i]);
    return time;
}

/* The labels of such a call are not known: it is where the most time is left to explain. */
static void place_stuck(const Profile *profile, const GPtrArray *sites, const GPtrArray *parts)
{
    g_autoptr(GHashTable) likeliest = g_hash_table_new(wide_hash, NULL);
    foreach(CallSite, site, sites) {
        gpointer key = pair_key(site->id.thread, site->id.stack);
        const CallSite *other = g_hash_table_lookup(likeliest, key);
        if (!other || time_unaccounted(site) > time_unaccounted(other))
            g_hash_table_insert(likeliest, key, site);
    }
    foreach(const MpiPart, part, parts) {
        CallSite *site = g_hash_table_lookup(likeliest, pair_key(part->thread, part->stack));
        if (!site)
            continue;
        site->stuck_from = MAX(part->from_ns, (double)profile->from_ns);
        double length = MIN(part->to_ns, (double)profile->to_ns) - site->stuck_from;
        site->stuck = CLAMP(length, 0, site->time);
    }
}

/* How one sample of mpi-time is being divided among its steps. */
typedef struct {
    const CallSite *site;
    guint32 index; /* of its sample in mpi-wait, plus 1 */
    guint next_call;
    double guessed; /* by the calls in each step */
    double shared;  /* to the steps so far */
} StepSharing;

/* By the calls that were sampled in the step, or else as in the whole. */
static double guess_step(StepSharing *sharing, Interval interval, double time)
{
    const CallSite *site = sharing->site;
    double from = (double)interval.from_ns, to = (double)interval.to_ns;
    CallSums sums = {0};
    if (site->stuck > 0)
        sums.time = sums.wait = MAX(to - MAX(from, site->stuck_from), 0);
    for (guint i = sharing->next_call; site->calls && i < site->calls->len; i++) {
        const SampledCall *call = site->calls->pdata[i];
        if (call->from >= to)
            break;
        if (call->to <= to)
            sharing->next_call = i + 1;
        add_call(&sums, call, MAX(MIN(call->to, to) - MAX(call->from, from), 0) / length_of(call));
    }
    CallSums whole = {0, site->time - site->stuck, site->wait - site->stuck};
    return by_share(sums.time > 0 ? sums : whole, time);
}

static void add_steps(const Profile *profile, StepSharing *sharings)
{
    const Metric *time = metric_of(profile, METRIC_MPI_TIME);
    Metric *wait = metric_of(profile, METRIC_MPI_WAIT);
    g_autofree double *guesses = g_new0(double, time->steps->len);
    foreach_value(const FlowStep, step, time->steps) {
        StepSharing *sharing = &sharings[step->sample];
        if (sharing->index)
            sharing->guessed += guesses[step_index] =
                guess_step(sharing, g_array_index(profile->intervals, Interval, step->interval),
                           (double)step->value);
    }
    /* What the guesses miss of the sample goes to the steps by the room that they have left. */
    foreach_value(const FlowStep, step, time->steps) {
        StepSharing *sharing = &sharings[step->sample];
        if (!sharing->index)
            continue;
        double due = (double)g_array_index(wait->samples, Sample, sharing->index - 1).value;
        double room = (double)g_array_index(time->samples, Sample, step->sample).value;
        double guess = guesses[step_index], before = round(sharing->shared);
        sharing->shared += due <= sharing->guessed
                               ? guess * due / sharing->guessed
                               : guess + ((double)step->value - guess) * (due - sharing->guessed) /
                                             MAX(room - sharing->guessed, 1);
        double value = round(sharing->shared) - before;
        FlowStep own = {sharing->index - 1, step->interval, whole_ns(value)};
        if (own.value)
            g_array_append_val(wait->steps, own);
    }
}

static void add_samples(const Profile *profile, GHashTable *index)
{
    const GArray *times = metric_of(profile, METRIC_MPI_TIME)->samples;
    Metric *metric = metric_of(profile, METRIC_MPI_WAIT);
    g_autofree StepSharing *sharings = g_new0(StepSharing, times->len);
    foreach_value(const Sample, time, times) {
        const CallSite *site = g_hash_table_lookup(index, time);
        Sample wait = site->id;
        wait.value =
            MIN(whole_ns((double)time->value * site->wait / MAX(site->time, 1)), time->value);
        if (wait.value &&
            !g_hash_table_contains(metric->unmeasured, profile_process_of(profile, time)))
            sharings[time_index] = (StepSharing){
                .site = site, .index = g_array_append_val(metric->samples, wait)->len};
    }
    add_steps(profile, sharings);
}

void waits_estimate(Profile *profile, GArray *calls, const GPtrArray *stuck_parts)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func(free_site);
    g_autoptr(GHashTable) index = g_hash_table_new(hash_site, same_site);
    foreach_value(const Sample, time, metric_of(profile, METRIC_MPI_TIME)->samples) {
        CallSite *site = g_hash_table_lookup(index, time);
        if (!site) {
            site = APPEND_NEW(CallSite, sites);
            site->id =
                (Sample){.thread = time->thread, .labels = time->labels, .stack = time->stack};
            g_hash_table_add(index, site);
        }
        site->time += (double)time->value;
    }
    foreach_value(const Sample, count, metric_of(profile, METRIC_MPI_CALLS)->samples) {
        CallSite *site = g_hash_table_lookup(index, count);
        if (site)
            site->count += (double)count->value;
    }
    foreach_value(SampledCall, call, calls) {
        const MpiPart *part = call->own->part;
        CallSite *site = g_hash_table_lookup(
            index, &(Sample){.thread = part->thread, .labels = part->labels, .stack = part->stack});
        if (!site) {
            call->stands_for = 0;
            continue;
        }
        site->calls = site->calls ? site->calls : g_ptr_array_new();
        g_ptr_array_add(site->calls, call);
    }
    if (stuck_parts->len)
        place_stuck(profile, sites, stuck_parts);
    estimate_sites(profile, sites);
    add_samples(profile, index);
}
