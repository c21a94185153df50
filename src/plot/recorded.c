/* A recording as the table that prmon would have written. */
#include "base/containers.h"
#include "base/error.h"
#include "base/units.h"
#include "formats/import/importers.h"
#include "plot/plot.h"

#include <math.h>

/* Every rank brings moments of its own. A row has the highest levels of those in its time. */
#define MOST_ROWS 4000
/* The kernel counts CPU time in ticks of 10 ms, so a shorter step has a slope of mere noise. */
#define SHORTEST_CPU_STEP (NS_PER_SECOND / 10)

typedef struct {
    guint64 time_ns;
    guint64 values[SERIES_COUNT];
} Moment;

typedef struct {
    GArray *moments;
    guint64 interval_ns;
} MomentList;

static void add_moment(guint64 time_ns, const guint64 *values, gpointer data)
{
    MomentList *gatherer = data;
    GArray *moments = gatherer->moments;
    Moment *last = moments->len ? &g_array_index(moments, Moment, moments->len - 1) : NULL;
    gboolean is_new =
        !last || last->time_ns / gatherer->interval_ns != time_ns / gatherer->interval_ns;
    if (is_new)
        last =
            &g_array_index(g_array_set_size(moments, moments->len + 1), Moment, moments->len - 1);
    last->time_ns = time_ns;
    /* Memory does not dwindle to the 0 that is read after the end. */
    gboolean is_alive = values[SERIES_RSS] != 0;
    for (SeriesId id = 0; id < SERIES_FIRST_COUNTER; id++)
        last->values[id] = figure_max(is_new ? NOT_MEASURED : last->values[id],
                                      is_alive ? values[id] : NOT_MEASURED);
}

/* The last is always kept. */
static GArray *spaced_points(const Account *account, SeriesId id)
{
    const GArray *all = account->series[id];
    GArray *kept = g_array_new(FALSE, FALSE, sizeof(Point));
    guint64 step = id == SERIES_USER || id == SERIES_SYSTEM ? SHORTEST_CPU_STEP : 0;
    guint64 before = account->start_ns;
    for (guint i = 0; all && i < all->len; i++) {
        Point point = g_array_index(all, Point, i), last = g_array_index(all, Point, all->len - 1);
        if (i + 1 < all->len &&
            (point.time_ns < before + step || point.time_ns + step > last.time_ns))
            continue;
        g_array_append_val(kept, point);
        before = point.time_ns;
    }
    return kept;
}

/*
 * Ranks are read at different moments. The sum of their last readings would rise in jumps, and its
 * slope show cores that do not exist; so each counter is interpolated by itself.
 */
static void add_counter(GArray *sums, const GArray *moments, const Account *account, SeriesId id)
{
    g_autoptr(GArray) points = spaced_points(account, id);
    Point before = {account->start_ns, 0};
    for (guint row = 0, next = 0; points->len && row < moments->len; row++) {
        guint64 now = g_array_index(moments, Moment, row).time_ns;
        for (; next < points->len && g_array_index(points, Point, next).time_ns <= now; next++)
            before = g_array_index(points, Point, next);
        double value = (double)before.value;
        if (next < points->len && now > before.time_ns) {
            Point after = g_array_index(points, Point, next);
            value += ((double)after.value - value) * (double)(now - before.time_ns) /
                     (double)(after.time_ns - before.time_ns);
        }
        double *sum = &g_array_index(sums, double, row);
        *sum = isnan(*sum) ? value : *sum + value;
    }
}

static void add_series(Readings *readings, const GArray *moments, const GPtrArray *accounts,
                       SeriesId id)
{
    Track *track = readings_add_track(readings, *prmon_variable(prmon_series_names[id]));
    gboolean is_counter = id >= SERIES_FIRST_COUNTER;
    for (guint row = 0; row < moments->len; row++) {
        guint64 figure = is_counter ? NOT_MEASURED : g_array_index(moments, Moment, row).values[id];
        double value = figure == NOT_MEASURED ? NAN : (double)figure;
        g_array_append_val(track->values, value);
    }
    foreach(const Account, account, accounts)
        if (is_counter)
            add_counter(track->values, moments, account, id);
    for (guint row = 0; track->variable.quantity == QUANTITY_SECONDS && row < moments->len; row++)
        g_array_index(track->values, double, row) /= NS_PER_SECOND;
}

static void add_clock(Readings *readings, const GArray *moments, const char *name, double start_ns)
{
    Track *track = readings_add_track(readings, *prmon_variable(name));
    for (guint row = 0; row < moments->len; row++) {
        double seconds =
            (start_ns + (double)g_array_index(moments, Moment, row).time_ns) / NS_PER_SECOND;
        g_array_append_val(track->values, seconds);
    }
}

static Readings *tabulate(const char *path, const Recording *recording)
{
    g_autoptr(GPtrArray) accounts = g_ptr_array_new();
    foreach(Collector, collector, recording->collectors)
        g_ptr_array_add(accounts, &collector->account);
    g_autoptr(GArray) moments = g_array_new(FALSE, TRUE, sizeof(Moment));
    accounts_sum(accounts, 0, add_moment,
                 &(MomentList){moments, recording->duration_ns / MOST_ROWS + 1});
    Readings *readings = readings_new(path);
    readings->is_over_time = TRUE;
    add_clock(readings, moments, ELAPSED, 0);
    if (recording->start_unix_ns > 0)
        add_clock(readings, moments, UNIX_TIME, (double)recording->start_unix_ns);
    /* PSS itself is seldom read. SERIES_MEMORY carries it forward, and takes its name. */
    for (SeriesId id = 0; id < SERIES_COUNT; id++)
        if (id != SERIES_PSS && prmon_series_names[id])
            add_series(readings, moments, accounts, id);
    return readings;
}

Readings *readings_of_recording(const char *path, GError **error)
{
    LoadOptions options = LOAD_OPTIONS_DEFAULT;
    options.keep = KEEP_ALL_SERIES | KEEP_PSS_FOR_MEMORY;
    options.scans_among = NULL;
    options.shows_progress = TRUE;
    g_autoptr(Profile) profile = profile_read((const char *[]){path, NULL}, &options, error);
    if (!profile)
        return NULL;
    if (profile->recordings->len != 1) {
        fail(error, ERROR_INPUT, "%s holds %u runs; give each a folder of its own", path,
             profile->recordings->len);
        return NULL;
    }
    g_autoptr(Readings) readings = tabulate(path, profile->recordings->pdata[0]);
    foreach(const Note, note, profile->notes)
        if (note->warning)
            readings_warn(readings, "%s", note->text);
    if (readings_count(readings))
        return g_steal_pointer(&readings);
    fail(error, ERROR_INPUT, "%s holds no reading of resources; record a longer run", path);
    return NULL;
}
