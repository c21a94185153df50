/* The page of a report. What needs no filtering in the browser is the views' own documents. */
#include "base/text.h"
#include "defects/coverage.h"
#include "formats/caption.h"
#include "html/html.h"
#include "html/parts.h"
#include "profile/totals.h"
#include "views/text/run_facts.h"

#define SUMMARY_ROWS 8
#define SERIES_ROWS 600
#define RANK_ITEMS 20
#define MOST_ROWS 4096
#define MOST_MARKS 200
#define MOST_ERRORS 200

/* `part` may have members of the page's own already. */
static void build_view(json_t *part, const View *view, ViewRequest request, int limit)
{
    request.medium = MEDIUM_WEB_PAGE;
    request.limit = limit;
    view->build(&request, part);
}

static void put_view(json_t *parts, const View *view, const ViewRequest *request, int limit)
{
    build_view(put_object(parts, view->name), view, *request, limit);
}

/* Returns how many. */
static guint append_readings(json_t *rows, const Mark *mark, const MarkReading *readings)
{
    guint count = MIN(mark->figures.count, G_N_ELEMENTS(mark->figures.first));
    for (guint i = 0; i < count; i++) {
        json_t *row = append_object(rows);
        put_text(row, "name", mark->name);
        put_process(row, mark->image->process);
        put_figure(row, "time_ns", readings[i].time_ns);
        put_figure(row, "rss", readings[i].bytes[MARK_RSS]);
    }
    return count;
}

/* Of a mark's readings, only the first and the last few have their times. */
static void put_marks(json_t *part, const ViewRequest *request)
{
    json_t *rows = put_array(part, "readings");
    guint count = 0;
    foreach_value(const Mark, mark, request->query->profile->marks) {
        if (count >= MOST_MARKS || !query_has_process(request->query, mark->image->process))
            continue;
        count += append_readings(rows, mark, mark->figures.first);
        if (mark->figures.count > G_N_ELEMENTS(mark->figures.first))
            count += append_readings(rows, mark, mark->figures.last);
    }
    build_view(part, &marks_view, *request, MOST_ROWS);
}

static void put_resources(json_t *part, const ViewRequest *request)
{
    put_gains(put_object(part, "gains"), request->query);
    build_view(part, &resources_view, *request, SERIES_ROWS);
}

static gboolean can_filter(const Query *query, MetricId id)
{
    return query_can_filter(query, query_metric(query, id));
}

static void put_recording(json_t *parts, json_t *page, const ViewRequest *request)
{
    const Query *query = request->query;
    put_new_text(page, "job", describe_job(query));
    put_new_text(page, "ended", describe_endings(query));
    put_new_text(page, "stopped", describe_stop(query));
    put_new_text(page, "killed", describe_kill(query));
    if (query->threads->len > 1 && can_filter(query, METRIC_CPU))
        put_view(parts, &ranks_view, request, RANK_ITEMS);
    if (query->processes->len > 1)
        put_view(parts, &processes_view, request, MOST_ROWS);
    if (query->profile->timers->len && can_filter(query, METRIC_TIMERS))
        put_view(parts, &timers_view, request, MOST_ROWS);
    if (can_filter(query, METRIC_SYSCALLS) &&
        (query_metric(query, METRIC_SYSCALLS)->samples->len ||
         query_metric(query, METRIC_SYSCALL_TIME)->samples->len))
        put_view(parts, &syscalls_view, request, MOST_ROWS);
    if (query->profile->marks->len)
        put_marks(put_object(parts, marks_view.name), request);
}

/* Why the page has no axis of time; or NULL. */
static const char *why_timeless(const Query *query)
{
    return query->profile->recordings->len > 1 ? "the inputs are several runs"
           : query_filters_labels(query)
               ? (query->filter->region ? "figures over time are not kept by region"
                                        : "figures over time are not kept by label")
           : !timeline_length(query->profile) ? "it is about one moment"
                                              : NULL;
}

static void put_page(json_t *page, const ViewRequest *request)
{
    const Query *query = request->query;
    const Profile *profile = query->profile;
    put_new_text(page, "title", caption_command(query));
    put_new_text(page, "filter", caption_filter(query));
    put_new_text(page, "arguments", text_shell_command(request->arguments));
    put_text(page, "by", grouping_name(query->filter->by));
    put_flag(page, "has_only_pairs",
             profile_holds(profile, HOLDS_COSTS) && !profile_holds(profile, HOLDS_STACKS));
    put_flag(page, "has_only_resources", !profile_holds(profile, HOLDS_COSTS));
    put_figure(page, "from_ns", profile->from_ns);
    put_figure(page, "to_ns", profile->from_ns + timeline_length(profile));
    put_text(page, "not_measured",
             !profile_holds(profile, HOLDS_COSTS) ? NULL : query_unmeasured(query, query->metric));
    put_text(page, "metric_title", query->metric->type.title);
    foreach(const Recording, recording, profile->recordings)
        if (recording->format)
            put_text(page, "format", recording->format);
}

gboolean html_save_report(const ViewRequest *request, const char *path, GError **error)
{
    Query *query = request->query;
    json_auto_t *parts = json_object();
    json_t *page = put_object(parts, "page");
    put_page(page, request);
    gboolean has_run = profile_holds(query->profile, HOLDS_RUN);
    gboolean has_resources = profile_holds(query->profile, HOLDS_RESOURCES);
    const char *timeless = has_resources ? why_timeless(query) : NULL;
    put_view(parts, &summary_view, request, SUMMARY_ROWS);
    if (has_run)
        put_recording(parts, page, request);
    if (profile_is_check(query->profile))
        put_view(parts, &errors_view, request, MOST_ERRORS);
    if (timeless)
        query_note(query, "no-timeline", "the page has no timeline: %s", timeless);
    else if (has_resources)
        put_resources(put_object(parts, resources_view.name), request);
    ViewRequest for_page = *request;
    for_page.medium = MEDIUM_WEB_PAGE;
    for_page.limit = 0;
    put_metric_parts(parts, &for_page, has_run && !timeless);
    put_notes(page, query->notes);
    return page_file_save(parts, path, error);
}
