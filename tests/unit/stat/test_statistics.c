#include "base/statistics.h"

#include <math.h>

#define EXPERIMENTS 4000
#define MOST_RUNS 30
#define TRUE_RATIO 1.25

static void test_spread(void)
{
    const double far = 1e15, values[] = {far + 2, NAN, far + 4, far + 6};
    Spread spread = spread_of(values, 4);
    g_assert_true(spread.count == 3 && spread.mean == far + 4 && spread.deviation == 2);
    g_assert_true(spread.min == far + 2 && spread.max == far + 6);
    g_assert_true(isnan(spread_of(values, 2).deviation) && isnan(spread_of(values + 1, 1).mean));
}

static void test_student(void)
{
    static const double table[][2] = {{1, 12.7062}, {2, 4.3027},  {3, 3.1824},   {4, 2.7764},
                                      {9, 2.2622},  {30, 2.0423}, {120, 1.9799}, {99999, 1.9600}};
    for (gsize i = 0; i < G_N_ELEMENTS(table); i++)
        g_assert_cmpfloat_with_epsilon(student_t(table[i][0]), table[i][1], 0.0005);
}

static void test_ratio_at_the_edges(void)
{
    Ratio same = ratio_of_pairs((double[]){6, 6, NAN, 6}, (double[]){3, 3, 100, 3}, 4);
    g_assert_true(same.ratio == 2 && same.low == 2 && same.high == 2);
    g_assert_true(isnan(ratio_of_pairs((double[]){1, 2}, (double[]){0, 0}, 2).ratio));
    Ratio one = ratio_of_pairs((double[]){1}, (double[]){2}, 1);
    g_assert_true(one.ratio == 0.5 && isnan(one.low));
    g_assert_true(isnan(ratio_of_pairs((double[]){1, 1, 1}, (double[]){0, 0, 3}, 3).high));
    /* Over a constant it is the plain interval of a mean. */
    Ratio plain = ratio_of_pairs((double[]){9, 10, 11}, (double[]){2, 2, 2}, 3);
    g_assert_cmpfloat_with_epsilon(plain.high, (10 + 4.3027 / sqrt(3)) / 2, 0.0001);
}

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

typedef struct {
    const char *name;
    guint runs;
    double noise_a, noise_b; /* of the logarithm of each run */
    double load;             /* the same, of what slows both runs of a pair */
    double hiccups;          /* the part of the runs that take half as long again */
} Machine;

/* With a mean that is the same for any noise. */
static double one_run(GRand *random, const Machine *machine, double noise)
{
    return exp(noise * normal(random) - noise * noise / 2) *
           (g_rand_double(random) < machine->hiccups ? 1.5 : 1);
}

static void test_coverage(gconstpointer data)
{
    const Machine *machine = data;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    guint covered = 0;
    for (int experiment = 0; experiment < EXPERIMENTS; experiment++) {
        double a[MOST_RUNS], b[MOST_RUNS];
        for (guint i = 0; i < machine->runs; i++) {
            double load = exp(machine->load * normal(random));
            a[i] = TRUE_RATIO * load * one_run(random, machine, machine->noise_a);
            b[i] = load * one_run(random, machine, machine->noise_b);
        }
        Ratio ratio = ratio_of_pairs(a, b, machine->runs);
        covered += isnan(ratio.low) || (ratio.low <= TRUE_RATIO && TRUE_RATIO <= ratio.high);
    }
    g_test_message("covered: %.1f%%", 100.0 * covered / EXPERIMENTS);
    g_assert_cmpfloat_with_epsilon((double)covered / EXPERIMENTS, CONFIDENCE, 0.02);
}

int main(int argc, char **argv)
{
    static const Machine machines[] = {
        {"/statistics/coverage/two-runs", 2, 0.02, 0.02, 0, 0},
        {"/statistics/coverage/quiet", 5, 0.02, 0.02, 0, 0},
        {"/statistics/coverage/noisy", 10, 0.3, 0.3, 0, 0},
        {"/statistics/coverage/unequal", 10, 0.01, 0.2, 0, 0},
        {"/statistics/coverage/changing-load", 10, 0.02, 0.02, 0.3, 0},
        {"/statistics/coverage/hiccups", MOST_RUNS, 0.02, 0.02, 0, 0.1},
    };
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/statistics/spread", test_spread);
    g_test_add_func("/statistics/student", test_student);
    g_test_add_func("/statistics/ratio-at-the-edges", test_ratio_at_the_edges);
    for (gsize i = 0; i < G_N_ELEMENTS(machines); i++)
        g_test_add_data_func(machines[i].name, &machines[i], test_coverage);
    return g_test_run();
}
