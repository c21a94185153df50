/* The agent's integer arithmetic against libm. */
#include "agent/heap/sampling.h"
#include "agent/shared/settings.h"

#include <glib.h>
#include <math.h>

static void test_gaps_are_exponential(void)
{
    for (int shift = 0; shift < 60; shift++) {
        guint64 random = 0xd1b54a32d192ed03u >> shift | 1;
        g_assert_cmpfloat_with_epsilon(sampling_draw_gap(HEAP_GAP, random),
                                       -log(random / 0x1p64) * HEAP_GAP, 2);
    }
    g_assert_cmpuint(sampling_draw_gap(HEAP_GAP, G_MAXUINT64), ==, 0);
    g_assert_cmpuint(sampling_draw_gap(HEAP_GAP, 0), <, 45 * HEAP_GAP);
}

static void test_weights_undo_the_chance_of_a_sample(void)
{
    const guint64 sizes[] = {0, 1, 16, 1000, 65536, 400000, HEAP_GAP - 1};
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        double chance = -expm1(-(sizes[i] + 1.0) / HEAP_GAP), blocks = 0;
        for (guint64 random = 0; random < 0x10000; random++)
            blocks += sampling_weigh(sizes[i], HEAP_GAP, random).blocks / 65536.0;
        g_assert_cmpfloat_with_epsilon(blocks * chance, 1, 1e-4);
        g_assert_cmpfloat_with_epsilon(sampling_weigh(sizes[i], HEAP_GAP, 0).bytes * chance,
                                       sizes[i], sizes[i] * 1e-4 + 1e-9);
    }
}

static void test_gap_follows_the_heap_within_a_budget(void)
{
    g_assert_cmpuint(sampling_mean_gap(0, 0), ==, 4096);
    g_assert_cmpuint(sampling_mean_gap(16 << 20, 0), ==, 64 << 10);
    g_assert_cmpuint(sampling_mean_gap(G_MAXUINT64, 0), ==, HEAP_GAP);
    g_assert_cmpuint(sampling_mean_gap(0, 895), ==, HEAP_GAP / 2);
    g_assert_cmpuint(sampling_mean_gap(0, 896), ==, HEAP_GAP);
    g_assert_cmpuint(sampling_mean_gap(0, G_MAXUINT64), ==, HEAP_GAP);
}

static void test_weights_at_a_fine_gap(void)
{
    for (guint64 size = 1; size < 2048; size += 93)
        g_assert_cmpfloat_with_epsilon(sampling_weigh(size, 2048, 0).bytes,
                                       size / -expm1(-(size + 1.0) / 2048), 1.01);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/heap-sampling/exponential", test_gaps_are_exponential);
    g_test_add_func("/heap-sampling/weights", test_weights_undo_the_chance_of_a_sample);
    g_test_add_func("/heap-sampling/gap", test_gap_follows_the_heap_within_a_budget);
    g_test_add_func("/heap-sampling/fine-weights", test_weights_at_a_fine_gap);
    return g_test_run();
}
