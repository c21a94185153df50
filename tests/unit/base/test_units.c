#include "base/error.h"
#include "base/units.h"
#include "expect.h"

#define SECOND NS_PER_SECOND

typedef gboolean (*Parser)(const char *, guint64 *, GError **);

static void assert_parses(Parser parse, const char *text, guint64 expected)
{
    g_autoptr(GError) error = NULL;
    guint64 value = 1;
    g_assert_true(parse(text, &value, &error));
    g_assert_cmpuint(value, ==, expected);
}

static void assert_refuses(Parser parse, const char *const *texts)
{
    for (; *texts; texts++) {
        g_autoptr(GError) error = NULL;
        guint64 value;
        g_assert_false(parse(*texts, &value, &error));
        g_assert_error(error, ASSAY_ERROR, ERROR_USAGE);
    }
}

static void test_sizes(void)
{
    assert_parses(parse_size, "2G", 2ULL << 30);
    assert_parses(parse_size, "2GB", 2ULL << 30);
    assert_parses(parse_size, "2 GiB", 2ULL << 30);
    assert_parses(parse_size, "512m", 512 << 20);
    assert_parses(parse_size, "1.5g", 3 << 29);
    assert_parses(parse_size, "100B", 100);
    assert_parses(parse_size, "0", 0);
    assert_refuses(parse_size, (const char *[]){"", "2", "G", "-1G", "1,5G", "1e3G", "nanG", "2Gx",
                                                "2G\n", "99999999P", "\xff", NULL});
}

static void test_durations(void)
{
    assert_parses(parse_duration, "90s", 90 * SECOND);
    assert_parses(parse_duration, "5min", 300 * SECOND);
    assert_parses(parse_duration, "1.5h", 5400 * SECOND);
    assert_parses(parse_duration, ".25ms", 250000);
    assert_parses(parse_duration, "01:30:00", 5400 * SECOND);
    assert_parses(parse_duration, "1-00:00:01.5", 86401 * SECOND + SECOND / 2);
    assert_refuses(parse_duration, (const char *[]){"", "90", "10:30", "1:60:00", "-1s", "5 parsec",
                                                    "9999999d", NULL});
}

static void assert_range(const char *text, guint64 from, guint64 to)
{
    guint64 got_from = 1, got_to = 1;
    g_assert_true(parse_time_range(text, &got_from, &got_to, NULL));
    g_assert_cmpuint(got_from, ==, from);
    g_assert_cmpuint(got_to, ==, to);
}

static gboolean parse_range_start(const char *text, guint64 *from, GError **error)
{
    guint64 to;
    return parse_time_range(text, from, &to, error);
}

static void test_ranges(void)
{
    assert_range("1s:2min", SECOND, 120 * SECOND);
    assert_range("0:2s", 0, 2 * SECOND);
    assert_range(":2s", 0, 2 * SECOND);
    assert_range("2s:", 2 * SECOND, G_MAXUINT64);
    assert_range("2s", 2 * SECOND, 2 * SECOND);
    assert_range("01:30:00", 5400 * SECOND, 5400 * SECOND);
    assert_range("01:30:00:", 5400 * SECOND, G_MAXUINT64);
    assert_range(":01:30:00", 0, 5400 * SECOND);
    assert_range("0:01:30:00", 0, 5400 * SECOND);
    assert_range("00:30:00:01:30:00", 1800 * SECOND, 5400 * SECOND);
    assert_range("00:30:00:2h", 1800 * SECOND, 7200 * SECOND);
    assert_refuses(parse_range_start, (const char *[]){"", "1:2", "2s:1s", "1s:2s:3s", NULL});
}

static void test_formats(void)
{
    expect_text(format_size(0), "0 B");
    expect_text(format_size(1536), "1.50 KiB");
    expect_text(format_size((1 << 20) - 1), "1.00 MiB");
    expect_text(format_size(G_MAXUINT64), "16.0 EiB");
    expect_text(format_duration(0), "0 s");
    expect_text(format_duration(850), "850 ns");
    expect_text(format_duration(SECOND - 1), "1.00 s");
    expect_text(format_duration(12340000000), "12.3 s");
    expect_text(format_duration(302 * SECOND), "5 min 02 s");
    expect_text(format_duration(7199 * SECOND), "2 h 00 min");
    expect_text(format_count(999), "999");
    expect_text(format_count(1234567), "1,234,567");
    expect_text(format_percent(0.1234), "12.3%");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/units/sizes", test_sizes);
    g_test_add_func("/units/durations", test_durations);
    g_test_add_func("/units/ranges", test_ranges);
    g_test_add_func("/units/formats", test_formats);
    return g_test_run();
}
