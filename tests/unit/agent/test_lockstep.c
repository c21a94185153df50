/* When the tick is doubted, and when a report must say so. */
#include "agent/core/lockstep.h"

#include <glib.h>

#define TICK 4000000

static const Stretch whole = {TICK, TICK + 20000, 0, 0};
static const Stretch preempted = {TICK, 2 * TICK, 0, 1};

static void repeat(Lockstep *lockstep, Stretch stretch, int times)
{
    while (times-- > 0)
        lockstep_observe(lockstep, stretch, TICK);
}

static void test_doubt_comes_and_goes(void)
{
    Lockstep lockstep = {0};
    repeat(&lockstep, preempted, 5);
    g_assert_false(lockstep.is_likely);
    repeat(&lockstep, preempted, 1);
    g_assert_true(lockstep.is_likely);
    g_assert_false(lockstep_matters(&lockstep));
    repeat(&lockstep, preempted, 50);
    g_assert_true(lockstep_matters(&lockstep));
    repeat(&lockstep, whole, 63);
    g_assert_true(lockstep.is_likely);
    repeat(&lockstep, whole, 1);
    g_assert_false(lockstep.is_likely);
}

static void test_near_misses(void)
{
    const Stretch harmless[] = {
        whole,
        {TICK, TICK + 200000, 0, 2}, /* a daemon's brief visits */
        {TICK, 2 * TICK, 0, 0},      /* the hypervisor's */
        {TICK, 2 * TICK, 1000, 0},   /* a ping-pong of messages */
    };
    for (gsize i = 0; i < G_N_ELEMENTS(harmless); i++) {
        Lockstep lockstep = {0};
        repeat(&lockstep, harmless[i], 500);
        g_assert_false(lockstep.is_likely || lockstep_matters(&lockstep));
    }
    Lockstep seldom = {0};
    for (int i = 0; i < 100; i++) {
        repeat(&seldom, whole, 7);
        repeat(&seldom, preempted, 1);
        g_assert_false(seldom.is_likely || lockstep_matters(&seldom));
    }
}

static void test_sleeper_has_not_waited_for_a_core(void)
{
    Lockstep lockstep = {0};
    repeat(&lockstep, (Stretch){TICK, 4 * (guint64)TICK, 4, 0}, 100);
    g_assert_true(lockstep.is_likely);
    g_assert_false(lockstep_matters(&lockstep));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lockstep/comes-and-goes", test_doubt_comes_and_goes);
    g_test_add_func("/lockstep/near-misses", test_near_misses);
    g_test_add_func("/lockstep/sleeper", test_sleeper_has_not_waited_for_a_core);
    return g_test_run();
}
