/* prmon.txt as a profile: one collector's account over time, and no stacks. */
#include "base/containers.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/import/importers.h"
#include "formats/import/tables/readings.h"
#include "profile/totals.h"

#include <math.h>

#define WIDEST_LIST 200

const char *const prmon_series_names[SERIES_COUNT] = {
    [SERIES_MEMORY] = "pss",
    [SERIES_RSS] = "rss",
    [SERIES_PSS] = "pss",
    [SERIES_VSIZE] = "vmem",
    [SERIES_SWAP] = "swap",
    [SERIES_THREADS] = "nthreads",
    [SERIES_PROCESSES] = "nprocs",
    [SERIES_USER] = "utime",
    [SERIES_SYSTEM] = "stime",
    [SERIES_READ_CHARS] = "rchar",
    [SERIES_WRITTEN_CHARS] = "wchar",
    [SERIES_READ_BYTES] = "read_bytes",
    [SERIES_WRITTEN_BYTES] = "write_bytes",
};

static gboolean recognises(const Head *head)
{
    for (char **line = head->lines; *line; line++)
        if (prmon_is_header(*line))
            return TRUE;
    return FALSE;
}

static guint64 figure_at(const Track *track, guint row)
{
    double value = track ? track_at(track, row) : NAN;
    double scale = track && track->variable.quantity == QUANTITY_SECONDS ? NS_PER_SECOND : 1;
    return isnan(value) ? NOT_MEASURED : (guint64)llround(value * scale);
}

static void fill_account(const Profile *profile, const Readings *readings, Collector *collector)
{
    Account *account = &collector->account;
    const Track *tracks[SERIES_COUNT];
    for (SeriesId id = 0; id < SERIES_COUNT; id++)
        tracks[id] =
            prmon_series_names[id] ? readings_track(readings, prmon_series_names[id]) : NULL;
    guint64 *usage = account->usage;
    for (guint row = 0; row < readings_count(readings); row++) {
        /* Rows within one whole second stay apart, so that no peak among them is lost. */
        guint64 time_ns = figure_at(readings->tracks->pdata[0], row);
        collector->last_ns = time_ns = MAX(time_ns, row ? collector->last_ns + 1 : 0);
        usage[USAGE_USER] = figure_max(usage[USAGE_USER], figure_at(tracks[SERIES_USER], row));
        usage[USAGE_SYSTEM] =
            figure_max(usage[USAGE_SYSTEM], figure_at(tracks[SERIES_SYSTEM], row));
        for (SeriesId id = 0; id < SERIES_COUNT; id++) {
            guint64 value = figure_at(tracks[id], row);
            if (value != NOT_MEASURED)
                range_add_point(profile, account, id, (Point){time_ns, value});
        }
    }
}

static gboolean is_reported(const char *name)
{
    for (SeriesId id = 0; id < SERIES_COUNT; id++)
        if (g_strcmp0(prmon_series_names[id], name) == 0)
            return TRUE;
    return g_str_equal(name, ELAPSED) || g_str_equal(name, UNIX_TIME);
}

/* A column that is not prmon's may be one of them under another name, so it gets a warning. */
static void name_other_columns(Profile *profile, const Readings *readings, gboolean are_foreign)
{
    g_autoptr(GString) names = g_string_new(NULL);
    foreach(const Track, track, readings->tracks) {
        const char *name = track->variable.name;
        if (!is_reported(name) && (prmon_variable(name) == NULL) == are_foreign)
            g_string_append_printf(names, "%s'%s'", names->len ? ", " : "", name);
    }
    g_autofree char *shown = text_clipped(names->str, WIDEST_LIST);
    if (names->len)
        profile_add_note(
            profile, "left-out", are_foreign, "%s has columns that %s: %s", readings->path,
            are_foreign ? "are not prmon's, and that reports leave out" : "only 'assay plot' shows",
            shown);
}

static void read_prmon(Import *import)
{
    g_autoptr(Readings) readings = prmon_read(import->input);
    if (!readings)
        return;
    foreach(const char, warning, readings->warnings)
        profile_warn(import->profile, "damaged", "%s", warning);
    import->has_figures = TRUE;
    name_other_columns(import->profile, readings, TRUE);
    name_other_columns(import->profile, readings, FALSE);
    import_lacks(import, METRIC_CPU,
                 "prmon takes no stacks, and has only the totals of the summary");
    fill_account(import->profile, readings, import->collector);
    import->recording->duration_ns = import->collector->last_ns;
    const Track *date = readings_track(readings, UNIX_TIME);
    double start = date ? track_at(date, 0) - track_at(readings->tracks->pdata[0], 0) : NAN;
    if (start > 0)
        import->recording->start_unix_ns = llround(start) * (gint64)NS_PER_SECOND;
}

const Importer prmon_importer = {
    .name = "prmon",
    .recognises = recognises,
    .read = read_prmon,
    .contents = HOLDS_RESOURCES | HOLDS_TIMES,
};
