/* What a thread is said to have done in a stretch of its past. */
#include "agent/core/history.h"

#include <glib.h>

#define MS ((uint64_t)1000000)
#define TICK (4 * MS)

typedef struct {
    History history;
    ThreadUsage usage;
} Life;

static Life *begin(void)
{
    Life *life = g_new0(Life, 1);
    life->usage.time_ns = 1000 * MS;
    history_add(&life->history, life->usage, 0);
    return life;
}

/* With a core for one tick in `sharers`. */
static void work(Life *life, Ref stack, int ticks, int sharers)
{
    while (ticks-- > 0) {
        life->usage.time_ns += sharers * TICK;
        life->usage.cpu_ns += TICK;
        history_add(&life->history, life->usage, stack);
    }
}

static void block(Life *life, uint64_t ns)
{
    life->usage.time_ns += ns;
    life->usage.sleeps++;
}

/* One digit for each of 8 moments up to now, or NULL. */
static const char *recall(Life *life, uint64_t from_ns)
{
    static char digits[9];
    Ref stacks[8];
    history_add(&life->history, life->usage, 0);
    if (!history_recall(&life->history, from_ns, life->usage.time_ns, stacks, 8))
        return NULL;
    for (int i = 0; i < 8; i++)
        digits[i] = (char)('0' + stacks[i]);
    return digits;
}

static void test_long_stretch_is_covered_evenly(void)
{
    g_autofree Life *life = begin();
    work(life, 9, 5000, 1);
    uint64_t from_ns = life->usage.time_ns;
    work(life, 1, 100000, 1);
    work(life, 2, 200000, 1);
    work(life, 3, 100000, 1);
    g_assert_cmpstr(recall(life, from_ns), ==, "11222233");
}

static void test_sleep_is_told_from_a_lack_of_cores(void)
{
    g_autofree Life *life = begin();
    uint64_t from_ns = life->usage.time_ns;
    work(life, 1, 5, 4);
    block(life, 80 * MS);
    g_assert_cmpstr(recall(life, from_ns), ==, "11110000");
}

static void test_many_short_sleeps_get_their_share(void)
{
    g_autofree Life *life = begin();
    uint64_t from_ns = life->usage.time_ns;
    for (int i = 0; i < 20; i++) {
        block(life, 3 * TICK);
        work(life, 1, 1, 1);
    }
    g_assert_cmpstr(recall(life, from_ns), ==, "01000100");
}

static void test_stretch_without_a_sample(void)
{
    g_autofree Life *life = begin();
    work(life, 1, 3, 1);
    uint64_t from_ns = life->usage.time_ns + 1;
    life->usage.time_ns += MS;
    life->usage.cpu_ns += MS;
    g_assert_null(recall(life, from_ns));
    from_ns = life->usage.time_ns;
    block(life, MS);
    g_assert_cmpstr(recall(life, from_ns), ==, "00000000");
    g_assert_null(recall(life, life->usage.time_ns - MS / 100));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/history/long-stretch", test_long_stretch_is_covered_evenly);
    g_test_add_func("/history/sleep", test_sleep_is_told_from_a_lack_of_cores);
    g_test_add_func("/history/short-sleeps", test_many_short_sleeps_get_their_share);
    g_test_add_func("/history/no-sample", test_stretch_without_a_sample);
    return g_test_run();
}
