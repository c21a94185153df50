/* The summary's part on memory. */
#include "analysis/measures/endings.h"
#include "base/units.h"
#include "profile/trend.h"
#include "views/summary/summary.h"

#define NAMED_SITES 3
#define NAME_WIDTH 48
/* Of the RAM in use: what a site must hold, have reserved, or have gained, to be spoken of. */
#define NOTABLE_HOLDER 0.1
#define NOTABLE_RESERVE 0.5
#define NOTABLE_GROWTH 0.02
/* Of the peak, in which shared pages count once. */
#define NOTABLE_EXCESS 1.05
#define LEAST_NOTABLE_BYTES (1 << 20)
#define LEAST_NOTABLE_RESERVE (64 << 20)

static void put_limit_and_kill(json_t *memory, const Query *query)
{
    static const char *const causes[] = {
        [KILL_BY_OTHER] = "other",
        [KILL_BY_KERNEL] = "out-of-memory",
        [KILL_BY_LIMIT] = "limit-memory",
    };
    g_autoptr(GPtrArray) collectors = chosen_collectors(query);
    const Collector *tightest = NULL, *killed = first_killed(query);
    foreach(const Collector, collector, collectors)
        if (collector->memory_limit &&
            (!tightest || collector->memory_limit < tightest->memory_limit))
            tightest = collector;
    put_nonzero(memory, "limit", tightest ? tightest->memory_limit : 0);
    put_text(memory, "limit_source", tightest ? tightest->memory_limit_source : NULL);
    put_nonzero(memory, "outside_limit", tightest ? memory_outside_limit(tightest) : 0);
    put_text(memory, "kill_cause", killed ? causes[kill_cause(killed)] : NULL);
    put_nonzero(memory, "killed_at", killed ? killed->killed_at_memory : 0);
}

/* One site for each function, at the line that has the most. */
static GArray *functions_of(Query *query, const Metric *metric)
{
    g_autoptr(GArray) lines = breakdown_sites(query, &metric, 1);
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(Site));
    foreach_value(const Site, line, lines) {
        const char *name = shown_name(query, line->frame);
        guint index = lookup_uint(indices, name);
        if (index)
            weight_add(g_array_index(functions, Site, index - 1).weights, line->weights[0]);
        else
            g_hash_table_insert(indices, (gpointer)name,
                                GUINT_TO_POINTER(g_array_append_vals(functions, line, 1)->len));
    }
    sort_largest_first(functions, offsetof(Site, weights[0].value));
    return functions;
}

/* Returns how many it puts. */
static guint put_sites_of(json_t *memory, Query *query, MetricId id, guint limit, guint64 wall_ns)
{
    const Metric *metric = query_metric(query, id);
    json_t *object = put_object(memory, metric->type.name);
    guint64 total = put_metric(object, query, metric).value;
    json_t *rows = put_array(object, "sites");
    g_autoptr(GArray) sites = functions_of(query, metric);
    g_array_set_size(sites, total == NOT_MEASURED ? 0 : rows_within(limit, sites->len));
    gboolean is_trend = id == METRIC_GROWTH && growth_is_lasting(query, wall_ns);
    foreach_value(const Site, site, sites) {
        guint64 bytes = site->weights[0].value;
        json_t *row = append_object(rows);
        put_site(row, query, site->frame);
        put_figure(row, "bytes", bytes);
        put_share(row, "share", bytes, total);
        if (id == METRIC_GROWTH)
            put_figure(row, "bytes_per_second",
                       is_trend ? trend_per_second(growth_trend(query, site->frame, site_frame))
                                : NOT_MEASURED);
    }
    return sites->len;
}

gboolean put_memory(json_t *memory, Query *query, guint limit, guint64 wall_ns)
{
    put_limit_and_kill(memory, query);
    guint holders = put_sites_of(memory, query, METRIC_RESIDENT, limit, wall_ns);
    put_sites_of(memory, query, METRIC_UNTOUCHED, limit, wall_ns);
    put_sites_of(memory, query, METRIC_GROWTH, limit, wall_ns);
    const Collector *killed = first_killed(query);
    return holders && killed && kill_cause(killed) != KILL_BY_OTHER;
}

static const json_t *part_of(const json_t *summary, const char *name)
{
    return get_member(get_member(summary, "memory"), name);
}

static const json_t *site_of(const json_t *summary, const char *metric, gsize index)
{
    return get_row(part_of(summary, metric), "sites", index);
}

const char *describe_limit(TextPrinter *out, const json_t *summary)
{
    const json_t *memory = get_member(summary, "memory");
    const char *limit = show_size(out, memory, "limit");
    if (!limit)
        return NULL;
    const char *source = get_text(memory, "limit_source");
    const char *text = printer_format(out, "%s (%s)", limit, source ? source : "unknown");
    const char *outside = show_size(out, memory, "outside_limit");
    if (outside)
        return printer_format(out, "%s; %s of hugetlb pages do not count against it", text,
                              outside);
    guint64 peak = get_figure(summary, "peak_memory");
    /* The limit is one node's or one rank's, and the peak is the whole job's. */
    if (peak == NOT_MEASURED || get_figure(summary, "rank_count") > 1)
        return text;
    return printer_format(
        out, "%s; the peak was %s of it", text,
        printer_keep(out, format_percent((double)peak / get_figure(memory, "limit"))));
}

static const char *name_site(TextPrinter *out, const json_t *site)
{
    const char *name = printer_clip(out, get_text(site, "function"), NAME_WIDTH);
    return get_text(site, "file")
               ? printer_format(out, "%s (%s)", name, show_place(out, site, "file"))
               : name;
}

static const char *describe_reserve(TextPrinter *out, const json_t *summary)
{
    const json_t *site = site_of(summary, "untouched", 0);
    guint64 in_ram = get_figure(part_of(summary, "resident"), "total");
    if (!site || has_finding(summary, "untouched") ||
        get_figure(site, "bytes") < MAX(NOTABLE_RESERVE * in_ram, LEAST_NOTABLE_RESERVE))
        return "";
    return printer_format(out, " %s reserved %s that take no RAM.", name_site(out, site),
                          show_size(out, site, "bytes"));
}

static gboolean is_inherited(const json_t *site)
{
    return g_str_equal(get_text(site, "function"), MARKER_INHERITED);
}

/* Older recordings have a row for what forks inherited, which their parents' rows hold already. */
const char *describe_resident(TextPrinter *out, const json_t *summary)
{
    const json_t *resident = part_of(summary, "resident"), *site;
    if (!site_of(summary, "resident", 0))
        return NULL;
    guint64 total = get_figure(resident, "total");
    for (gsize i = 0; (site = site_of(summary, "resident", i)); i++)
        total -= is_inherited(site) ? get_figure(site, "bytes") : 0;
    GString *text = g_string_new(NULL);
    gboolean counts_twice = get_figure(summary, "process_count") > 1 &&
                            total > NOTABLE_EXCESS * get_figure(summary, "peak_memory");
    g_string_printf(text, "%s %s%s:", printer_keep(out, format_size(total)),
                    describe_scan(out, resident),
                    counts_twice ? ", with shared pages counted in each process" : "");
    for (gsize i = 0, named = 0; named < NAMED_SITES && (site = site_of(summary, "resident", i));
         i++) {
        double share = (double)get_figure(site, "bytes") / MAX(total, 1);
        if (is_inherited(site) || (named && share < NOTABLE_HOLDER))
            continue;
        g_string_append_printf(text, named++ ? ", %s ~%d%%" : " %s held ~%d%%",
                               name_site(out, site), (int)(100 * share + 0.5));
    }
    g_string_append_printf(text, ".%s", describe_reserve(out, summary));
    return printer_keep(out, g_string_free(text, FALSE));
}

static gboolean grows_notably(const json_t *summary, const json_t *site)
{
    guint64 peak = get_figure(summary, "peak_memory");
    return site && get_figure(summary, "wall_ns") >= GROWTH_LEAST_RUN_NS &&
           get_figure(site, "bytes_per_second") != NOT_MEASURED &&
           get_figure(site, "bytes") >=
               MAX(LEAST_NOTABLE_BYTES, peak == NOT_MEASURED ? 0 : NOTABLE_GROWTH * peak);
}

const char *describe_growth(TextPrinter *out, const json_t *summary)
{
    Show show_bytes = show_for_metric(part_of(summary, "growth"));
    const char *text = NULL;
    const json_t *site;
    for (gsize i = 0;
         i < NAMED_SITES && grows_notably(summary, site = site_of(summary, "growth", i)); i++) {
        const char *gain = show_bytes(out, site, "bytes"),
                   *rate = show_bytes(out, site, "bytes_per_second");
        text = text ? printer_format(out, "%s; %s by %s/s, %s in all", text, name_site(out, site),
                                     rate, gain)
                    : printer_format(out, "%s keeps growing by %s/s, %s in all",
                                     name_site(out, site), rate, gain);
    }
    return text;
}
