#include "profile/account.h"

#include "base/containers.h"

/* One account's step in one series. */
typedef struct {
    guint64 time_ns;
    guint64 difference; /* modulo 2^64 */
    SeriesId id;
    gboolean is_reading; /* or else the account's end */
} SeriesStep;

/* accounts_sum() has a bit for each. */
G_STATIC_ASSERT(SERIES_COUNT < 32);

guint64 figure_sum(guint64 a, guint64 b)
{
    return a == NOT_MEASURED ? b : b == NOT_MEASURED ? a : a + b;
}

guint64 figure_max(guint64 a, guint64 b)
{
    return a == NOT_MEASURED ? b : b == NOT_MEASURED ? a : MAX(a, b);
}

void account_init(Account *account)
{
    *account =
        (Account){.end_ns = NOT_MEASURED, .peak_memory = NOT_MEASURED, .latest_pss = NOT_MEASURED};
    for (UsageId id = 0; id < USAGE_COUNT; id++)
        account->usage[id] = NOT_MEASURED;
    for (SeriesId id = 0; id < SERIES_COUNT; id++)
        account->latest[id] = NOT_MEASURED;
}

void account_clear(Account *account)
{
    for (SeriesId id = 0; id < SERIES_COUNT; id++)
        g_clear_pointer(&account->series[id], g_array_unref);
}

guint64 account_memory_floor(const Account *account)
{
    if (account->peak_memory == NOT_MEASURED)
        return account->usage[USAGE_PEAK_RSS];
    return account->peak_memory ? account->peak_memory : NOT_MEASURED;
}

void account_add_point(Account *account, SeriesId id, Point point, guint64 keep_from_ns)
{
    if (!account->series[id])
        account->series[id] = g_array_new(FALSE, FALSE, sizeof(Point));
    GArray *series = account->series[id];
    if (series->len && point.time_ns < g_array_index(series, Point, series->len - 1).time_ns)
        return;
    if (point.time_ns <= keep_from_ns)
        g_array_set_size(series, 0);
    g_array_append_val(series, point);
}

guint64 account_level_at(const Account *account, SeriesId id, guint64 time_ns)
{
    const GArray *series = account->series[id];
    guint count = series ? series->len : 0;
    while (count && g_array_index(series, Point, count - 1).time_ns > time_ns)
        count--;
    if (!count)
        return 0;
    Point last = g_array_index(series, Point, count - 1);
    return count == series->len && MAX(account->end_ns, last.time_ns) < time_ns ? 0 : last.value;
}

static void add_steps(GArray *steps, const Account *account, SeriesId id, guint64 from_ns)
{
    const GArray *series = account->series[id];
    Point last = {0, 0};
    for (guint i = 0; series && i < series->len; i++) {
        Point point = g_array_index(series, Point, i);
        SeriesStep step = {MAX(point.time_ns, from_ns), point.value - last.value, id, TRUE};
        g_array_append_val(steps, step);
        last = point;
    }
    if (last.value && series_types[id].kind == SERIES_IS_LEVEL && account->end_ns != NOT_MEASURED) {
        SeriesStep end = {MAX(account->end_ns, last.time_ns) + 1, -last.value, id, FALSE};
        g_array_append_val(steps, end);
    }
}

static int by_time(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const SeriesStep *)a)->time_ns, ((const SeriesStep *)b)->time_ns);
}

void accounts_sum(const GPtrArray *accounts, guint64 from_ns, MomentFound found, gpointer data)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(SeriesStep));
    foreach(const Account, account, accounts)
        for (SeriesId id = 0; id < SERIES_COUNT; id++)
            add_steps(steps, account, id, from_ns);
    g_array_sort(steps, by_time);

    const SeriesStep *step = (const SeriesStep *)steps->data;
    guint64 sums[SERIES_COUNT] = {0}, values[SERIES_COUNT];
    guint ever_read = 0;
    for (guint i = 0; i < steps->len;) {
        guint64 now = step[i].time_ns;
        guint read_now = 0;
        for (; i < steps->len && step[i].time_ns == now; i++) {
            sums[step[i].id] += step[i].difference;
            read_now |= step[i].is_reading << step[i].id;
        }
        ever_read = (ever_read & ~(1u << SERIES_PSS)) | read_now;
        for (SeriesId id = 0; id < SERIES_COUNT; id++)
            values[id] = ever_read >> id & 1 ? sums[id] : NOT_MEASURED;
        if (read_now)
            found(now, values, data);
    }
}
