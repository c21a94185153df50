#include "base/ranges.h"
#include "expect.h"

static void test_round_trip(void)
{
    g_autoptr(GArray) ranges = ranges_parse("9, 2-4,0,3-5,6,4294967295");
    g_assert_true(ranges_contain(ranges, 5));
    g_assert_false(ranges_contain(ranges, 1));
    g_assert_false(ranges_contain(ranges, -1));
    g_assert_cmpuint(ranges_count(ranges), ==, 8);
    expect_text(ranges_format(ranges), "0,2-6,9,4294967295");
}

static void test_missing(void)
{
    g_autoptr(GArray) ranges = ranges_parse("1,3-4,9");
    g_autoptr(GArray) of_few = ranges_missing_below(ranges, 7);
    g_autoptr(GArray) of_many = ranges_missing_below(ranges, G_MAXUINT32);
    expect_text(ranges_format(of_few), "0,2,5-6");
    expect_text(ranges_format(of_many), "0,2,5-8,10-4294967294");
}

static void test_refusals(void)
{
    const char *const texts[] = {"", ",", "1,", "-1", "1-", "3-1", "1-2-3", "x", "4294967296"};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_null(ranges_parse(texts[i]));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ranges/round-trip", test_round_trip);
    g_test_add_func("/ranges/missing", test_missing);
    g_test_add_func("/ranges/refusals", test_refusals);
    return g_test_run();
}
