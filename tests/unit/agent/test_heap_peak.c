/* The gap and the judge of peaks together, on made-up heaps whose true peak is known. */
#include "agent/heap/peak.h"
#include "agent/heap/sampling.h"
#include "agent/shared/settings.h"

#include <glib.h>

#define KIB ((guint64)1 << 10)
#define MIB ((guint64)1 << 20)
#define BLOCK 100
#define SEEDS 40

typedef struct {
    guint64 place, weight;
    guint32 era;
} Sample;

/* Small blocks lie in a row: new ones go to its end, and old ones leave at either end. */
typedef struct {
    GRand *random;
    PeakJudge judge;
    GQueue samples;
    guint64 end, live, peak, freed;
} Heap;

static guint64 random_bits(Heap *heap)
{
    guint64 high = g_rand_int(heap->random);
    return high << 32 | g_rand_int(heap->random);
}

static void add(Heap *heap, guint64 size, guint64 weight)
{
    heap->live += weight;
    if (peak_add_sample(&heap->judge, size, weight, heap->live, heap->peak))
        heap->peak = heap->live;
}

static void forget(Heap *heap, Sample *sample)
{
    heap->live -= sample->weight;
    heap->freed++;
    peak_remove_sample(&heap->judge, BLOCK, sample->weight, sample->era);
    g_free(sample);
}

/* Allocates `bytes`, and frees the oldest of them so as to hold `window` at most. */
static void stream(Heap *heap, guint64 bytes, guint64 window)
{
    guint64 end = heap->end + bytes;
    GQueue own = G_QUEUE_INIT;
    while (heap->end < end) {
        guint64 mean = sampling_mean_gap(heap->live, heap->freed);
        guint64 gap = sampling_draw_gap(mean, random_bits(heap)) * BLOCK / (BLOCK + 1) + BLOCK / 2;
        heap->end = MIN(heap->end + gap, end);
        while (own.length && ((Sample *)own.head->data)->place + window < heap->end)
            forget(heap, g_queue_pop_head(&own));
        if (heap->end == end)
            break;
        Sample *sample = g_new(Sample, 1);
        *sample = (Sample){heap->end, sampling_weigh(BLOCK, mean, 0).bytes, peak_era(&heap->judge)};
        g_queue_push_tail(&own, sample);
        add(heap, BLOCK, sample->weight);
    }
    while (own.length)
        g_queue_push_tail(&heap->samples, g_queue_pop_head(&own));
}

static void hold(Heap *heap, guint64 bytes)
{
    stream(heap, bytes, bytes);
}

static void free_since(Heap *heap, guint64 place)
{
    while (heap->samples.length && ((Sample *)heap->samples.tail->data)->place >= place)
        forget(heap, g_queue_pop_tail(&heap->samples));
}

static void churn(Heap *heap, guint64 bytes, guint64 window)
{
    guint64 start = heap->end;
    stream(heap, bytes, window);
    free_since(heap, start);
}

static void tiny_churn(Heap *heap)
{
    churn(heap, 5000 * MIB, 6400);
}

static void small_churn(Heap *heap)
{
    churn(heap, 5000 * MIB, 96 * KIB);
}

static void middling_churn(Heap *heap)
{
    churn(heap, 5000 * MIB, 4 * MIB);
}

static void large_churn(Heap *heap)
{
    churn(heap, 10000 * MIB, 100 * MIB);
}

static void small_once(Heap *heap)
{
    hold(heap, 200 * KIB);
}

static void sawtooth(Heap *heap)
{
    for (int i = 0; i < 300; i++)
        churn(heap, 20 * MIB, 20 * MIB);
}

static void rising_sawtooth(Heap *heap)
{
    for (guint64 i = 1; i <= 40; i++)
        churn(heap, i * 256 * KIB, i * 256 * KIB);
}

static void churn_beside_data(Heap *heap)
{
    hold(heap, MIB);
    tiny_churn(heap);
}

static void late_spike(Heap *heap)
{
    churn_beside_data(heap);
    churn(heap, 9 * MIB, 9 * MIB);
}

/* Two samples' worth: it must not be missed, but its size is known only roughly. */
static void late_plateau(Heap *heap)
{
    tiny_churn(heap);
    churn(heap, 2000 * MIB, MIB);
}

static void leak_beside_data(Heap *heap)
{
    hold(heap, 100 * MIB);
    for (int i = 0; i < 100; i++) {
        churn(heap, 20 * MIB, 6400);
        hold(heap, 200 * KIB);
    }
}

static void late_large_block(Heap *heap)
{
    churn_beside_data(heap);
    add(heap, HEAP_GAP, HEAP_GAP);
    tiny_churn(heap);
}

typedef struct {
    const char *name;
    void (*run)(Heap *heap);
    guint64 truth;
    double mean_error, worst_factor;
} Case;

static const Case cases[] = {
    {"tiny-churn", tiny_churn, 6400, 0.9, 4},
    {"small-churn", small_churn, 96 * KIB, 0.12, 2},
    {"middling-churn", middling_churn, 4 * MIB, 0.08, 1.4},
    {"large-churn", large_churn, 100 * MIB, 0.05, 1.3},
    {"small-once", small_once, 200 * KIB, 0.05, 1.5},
    {"sawtooth", sawtooth, 20 * MIB, 0.05, 1.3},
    {"rising-sawtooth", rising_sawtooth, 10 * MIB, 0.15, 2.5},
    {"churn-beside-data", churn_beside_data, MIB, 0.05, 1.3},
    {"late-spike", late_spike, 10 * MIB, 0.1, 2.2},
    {"late-plateau", late_plateau, MIB, 2, 5},
    {"leak-beside-data", leak_beside_data, 120 * MIB, 0.03, 1.2},
    {"late-large-block", late_large_block, MIB + HEAP_GAP, 0.05, 1.5},
};

static void test_peak(gconstpointer data)
{
    const Case *one = data;
    double sum = 0, least = G_MAXDOUBLE, most = 0;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        Heap heap = {.random = g_rand_new_with_seed(seed)};
        one->run(&heap);
        double ratio = (double)heap.peak / one->truth;
        sum += ratio;
        least = MIN(least, ratio);
        most = MAX(most, ratio);
        free_since(&heap, 0);
        g_rand_free(heap.random);
    }
    g_test_message("%.3f of the truth, from %.3f to %.3f", sum / SEEDS, least, most);
    g_assert_cmpfloat_with_epsilon(sum / SEEDS, 1, one->mean_error);
    g_assert_cmpfloat(most, <, one->worst_factor);
    g_assert_cmpfloat(least, >, 1 / one->worst_factor);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/heap-peak/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_peak);
    }
    return g_test_run();
}
