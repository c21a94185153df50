#include "analysis/measures/comparison.h"

#include "agent/shared/settings.h"
#include "base/containers.h"

#include <math.h>

#define NOISE_DEVIATIONS 3
/* No block that was left to chance stands for as much as this. */
#define SURELY_WHOLE (2 * HEAP_GAP)
/* A stack's smaller blocks are seldom drawn and then weigh more, but only the mean is known. */
#define MIXED_SIZES 4

static Precision precision_of(const Profile *profile, const Metric *metric)
{
    if (metric->counts_samples)
        return PRECISION_COUNTED;
    foreach(const Recording, recording, profile->recordings)
        if (recording->format && (metric->estimated || !(recording->contents & HOLDS_EVERY_EVENT)))
            return PRECISION_UNKNOWN;
    if (metric->id == METRIC_OFF_CPU ||
        (metric->estimated && metric->type.flags & METRIC_IS_OF_MPI))
        return PRECISION_UNKNOWN;
    return metric->estimated ? PRECISION_SAMPLED_HEAP : PRECISION_EXACT;
}

static double mean_period(const Metric *metric)
{
    Weight sum = {0};
    foreach_value(const Sample, sample, metric->samples)
        if (sample->count)
            weight_add(&sum, weight_of(sample));
    return sum.samples ? (double)sum.value / sum.samples : 0;
}

static guint64 *sum_by_stack(const Profile *profile, MetricId id)
{
    const GArray *samples = ((const Metric *)profile->metrics->pdata[id])->samples;
    guint64 *sums = g_new0(guint64, profile->nodes->len);
    foreach_value(const Sample, sample, samples)
        sums[sample->stack] += sample->value;
    return sums;
}

Sampling sampling_of(const Query *query)
{
    const Profile *profile = query->profile;
    const Metric *metric = query->metric;
    Sampling sampling = {
        .precision = precision_of(profile, metric),
        .profile = profile,
        .counts_blocks = metric->type.unit == UNIT_COUNT,
        .period = mean_period(metric),
    };
    /* What is held within a range of time may have been allocated before it. */
    if (metric->of_heap && query->filter->by < BY_LABEL &&
        (metric->type.kind == METRIC_FLOW || profile_is_whole_time(profile))) {
        sampling.bytes = sum_by_stack(profile, METRIC_ALLOCATED);
        sampling.blocks = sum_by_stack(profile, METRIC_ALLOCATIONS);
    }
    return sampling;
}

void sampling_clear(Sampling *sampling)
{
    g_free(sampling->bytes);
    g_free(sampling->blocks);
}

/* At most this much of what a stack allocated was in blocks that are left to chance. */
static double small_bytes(const Sampling *sampling, guint32 stack)
{
    if (!sampling->bytes ||
        frame_is_marker(profile_leaf(sampling->profile, stack)->frames, MARKER_OTHER))
        return INFINITY;
    guint64 bytes = sampling->bytes[stack], blocks = sampling->blocks[stack];
    if (!blocks)
        return bytes;
    gboolean all_of_one_large_size = bytes % blocks == 0 && bytes / blocks >= SURELY_WHOLE;
    return all_of_one_large_size ? 0 : MIN((double)bytes, (double)blocks * HEAP_GAP);
}

/* Among small blocks, one sample is drawn for each HEAP_GAP bytes on average. */
Amount sampling_amount(const Sampling *sampling, guint32 stack, guint64 value)
{
    double small = small_bytes(sampling, stack);
    if (!sampling->counts_blocks)
        return (Amount){value, MIN(small, (double)value) * HEAP_GAP};
    double samples = small / HEAP_GAP;
    return (Amount){value, samples ? MIXED_SIZES * (double)value * value / samples : 0};
}

/* What one sample weighs. Where a side saw nothing, the other tells what it could have missed. */
static double sample_weight(const Sampling *own, Amount amount, const Sampling *other, Amount seen)
{
    if (own->precision == PRECISION_COUNTED)
        return own->period ? own->period : other->period;
    if (amount.value)
        seen = amount;
    return own->precision == PRECISION_SAMPLED_HEAP && seen.value ? seen.heap_variance / seen.value
                                                                  : 0;
}

/*
 * Counts of samples are Poisson variables. If a and b measure one cost, with samples that weigh
 * u and v, the best estimate of the variance of their difference is a v + b u. A handful of samples
 * is far from normal, so that many are always noise.
 */
guint64 noise_between(const Sampling *first, Amount a, const Sampling *second, Amount b)
{
    if (first->precision == PRECISION_UNKNOWN || second->precision == PRECISION_UNKNOWN)
        return NOT_MEASURED;
    double u = sample_weight(first, a, second, b), v = sample_weight(second, b, first, a);
    double deviation = MAX(sqrt(a.value * v + b.value * u), MAX(u, v));
    return MIN(round(NOISE_DEVIATIONS * deviation), (double)G_MAXINT64);
}
