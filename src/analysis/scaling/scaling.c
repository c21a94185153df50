#include "analysis/scaling/scaling.h"

#include "analysis/measures/endings.h"
#include "base/containers.h"
#include "base/error.h"
#include "profile/totals.h"

/* With less in functions that have names, those do not tell which program it is. */
#define TELLING_SAMPLES 25

/* Takes a format and its arguments, as printf() does. */
#define add_note(scaling, code, warning, ...) \
    (*APPEND_NEW(Note, (scaling)->notes) = (Note){code, g_strdup_printf(__VA_ARGS__), warning})

static void free_note(gpointer note)
{
    g_free((char *)((Note *)note)->text);
    g_free(note);
}

static void free_size(gpointer data)
{
    ScaleSize *size = data;
    g_ptr_array_unref(size->paths);
    g_array_unref(size->walls);
    g_array_unref(size->parts);
    g_free(size);
}

Scaling *scaling_new(gboolean is_weak)
{
    Scaling *scaling = g_new(Scaling, 1);
    *scaling = (Scaling){
        .is_weak = is_weak,
        .sizes = g_ptr_array_new_with_free_func(free_size),
        .rows = g_array_new(FALSE, FALSE, sizeof(ScaleRow)),
        .notes = g_ptr_array_new_with_free_func(free_note),
        .run_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return scaling;
}

void scaling_free(Scaling *scaling)
{
    g_ptr_array_unref(scaling->sizes);
    g_array_unref(scaling->rows);
    g_ptr_array_unref(scaling->notes);
    g_hash_table_unref(scaling->run_ids);
    g_clear_pointer(&scaling->first_functions, g_hash_table_unref);
    g_free(scaling->forecast.withheld);
    g_free(scaling->first_path);
    g_free(scaling->first_program);
    g_strfreev(scaling->first_arguments);
    g_free(scaling);
}

/* Why its wall time is not that of the whole problem; or NULL. */
static const char *why_unfit(const Recording *recording, guint64 wall_ns)
{
    foreach(const Collector, collector, recording->collectors) {
        if (collector->stop_reason || collector->ending.kind == ENDING_SIGNALLED)
            return "it was stopped or killed before its end";
        if (collector->ending.kind == ENDING_EXITED && collector->ending.code)
            return "the program failed";
    }
    foreach(const Collector, collector, recording->collectors) {
        if (collector->is_joined)
            return "the program was joined with -p, after its start";
        if (collector->ending.kind != ENDING_EXITED)
            return "its end is not in the recording";
        if (collector->check.is_on)
            return "it is a check, which slows the program";
        foreach(const Process, process, collector->processes)
            if (process->ranks_escaped)
                return "its ranks were not recorded";
    }
    return recording->missing_ranks              ? "some of its ranks are missing"
           : wall_ns == NOT_MEASURED || !wall_ns ? "its wall time is not known"
                                                 : NULL;
}

static gboolean is_telling(const WallStep *step)
{
    return step->module && !(step->traits & (TRAIT_BIT(TRAIT_MAIN) | TRAIT_BIT(TRAIT_BELOW_MAIN) |
                                             TRAIT_BIT(TRAIT_UNNAMED)));
}

/* The keys of the functions in which the time was spent; none if they have too little of it. */
static GHashTable *telling_functions(const GArray *parts)
{
    GHashTable *functions = g_hash_table_new(NULL, NULL);
    double named = 0;
    foreach_value(const WallPart, part, parts) {
        if (part->kind != WALL_FUNCTION)
            continue;
        named += is_telling(part->steps) ? part->samples : 0;
        for (guint i = 0; i < part->depth; i++)
            if (is_telling(&part->steps[i]))
                g_hash_table_add(functions, (gpointer)part->steps[i].key);
    }
    if (named < TELLING_SAMPLES)
        g_hash_table_remove_all(functions);
    return functions;
}

static gboolean have_none_in_common(GHashTable *a, GHashTable *b)
{
    g_autoptr(GList) keys = g_hash_table_get_keys(a);
    for (GList *link = keys; link; link = link->next)
        if (g_hash_table_contains(b, link->data))
            return FALSE;
    return keys && g_hash_table_size(b);
}

static gboolean compare_with_first(Scaling *scaling, const char *path, const WallDivision *division,
                                   GError **error)
{
    const Image *image = division->image;
    if (!image || !image->executable)
        return TRUE;
    g_autoptr(GHashTable) functions = telling_functions(division->parts);
    g_autofree char *program = g_path_get_basename(image->executable);
    char **words = image->process->command, **arguments = words + (*words != NULL);
    if (!scaling->first_path) {
        scaling->first_path = g_strdup(path);
        scaling->first_program = g_steal_pointer(&program);
        scaling->first_arguments = g_strdupv(arguments);
        scaling->first_functions = g_steal_pointer(&functions);
        return TRUE;
    }
    gboolean is_renamed = !g_str_equal(program, scaling->first_program);
    gboolean is_unlike = have_none_in_common(functions, scaling->first_functions);
    if (is_renamed && is_unlike)
        return fail(error, ERROR_INPUT,
                    "%s ran %s and %s ran %s, which share no function; give runs of one program",
                    scaling->first_path, scaling->first_program, path, program);
    if (is_unlike)
        add_note(scaling, "different-programs", TRUE,
                 "%s and %s spend their time in different functions", scaling->first_path, path);
    else if (is_renamed)
        add_note(scaling, "different-programs", TRUE, "%s ran %s, but %s ran %s", path, program,
                 scaling->first_path, scaling->first_program);
    if (!scaling->is_weak && !notes_have(scaling->notes, "different-arguments") &&
        !g_strv_equal((const char *const *)arguments,
                      (const char *const *)scaling->first_arguments))
        add_note(scaling, "different-arguments", FALSE,
                 "%s and %s had different arguments; if the problem grows with the job, use --weak",
                 scaling->first_path, path);
    return TRUE;
}

static ScaleSize *size_for(Scaling *scaling, const WallDivision *division)
{
    foreach(ScaleSize, size, scaling->sizes)
        if (size->ranks == division->ranks && size->threads == division->threads)
            return size;
    ScaleSize *size = APPEND_NEW(ScaleSize, scaling->sizes);
    *size = (ScaleSize){.ranks = division->ranks,
                        .threads = division->threads,
                        .paths = g_ptr_array_new_with_free_func(g_free),
                        .walls = g_array_new(FALSE, FALSE, sizeof(double)),
                        .parts = g_array_new(FALSE, FALSE, sizeof(WallPart))};
    return size;
}

static void add_pop(ScaleSize *size, Query *query)
{
    g_autoptr(Study) study = study_new(query);
    Efficiency efficiency = efficiency_of(study);
    if (efficiency.not_measured || !(efficiency.has_mpi || efficiency.has_openmp))
        return;
    size->pop.parallel += efficiency.whole.parallel;
    size->pop.load_balance += efficiency.whole.load_balance;
    size->pop.communication += efficiency.whole.communication;
    size->is_pop_estimated |= efficiency.is_estimated;
    size->pop_runs++;
}

gboolean scaling_add(Scaling *scaling, Query *query, Query *reference, GError **error)
{
    const Recording *recording = query->profile->recordings->pdata[0];
    const char *path = recording->path;
    guint64 wall_ns = query_totals(query).wall_ns;
    const char *unfit = why_unfit(recording, wall_ns);
    if (!unfit && recording->run_id &&
        !g_hash_table_add(
            scaling->run_ids,
            g_strdup_printf("%s %" G_GINT64_FORMAT, recording->run_id, recording->start_unix_ns)))
        unfit = "that run was given before";
    if (unfit) {
        add_note(scaling, "left-out", TRUE, "%s is left out: %s", path, unfit);
        return TRUE;
    }
    foreach(const Note, note, query->notes)
        if (note->warning)
            add_note(scaling, g_intern_string(note->code), TRUE, "%s: %s", path, note->text);

    WallDivision division = divide_wall(query, reference, wall_ns);
    g_autoptr(GArray) parts = division.parts;
    if (!compare_with_first(scaling, path, &division, error))
        return FALSE;
    ScaleSize *size = size_for(scaling, &division);
    g_ptr_array_add(size->paths, g_strdup(path));
    g_array_append_vals(size->walls, &(double){wall_ns}, 1);
    add_pop(size, query);
    size->no_core_share = MAX(size->no_core_share, division.no_core_share);
    if (division.no_core_share > MOST_NO_CORE)
        add_note(scaling, "no-core", TRUE,
                 "%s: its workers had no core for %.0f%% of the time, so it shows the machine's "
                 "limit too",
                 path, 100 * division.no_core_share);
    const char *unmeasured = query_unmeasured(query, query_metric(query, METRIC_CPU));
    if (unmeasured) {
        add_note(scaling, "no-stacks", FALSE, "%s tells nothing of functions: %s", path,
                 unmeasured);
        return TRUE;
    }
    g_array_append_vals(size->parts, parts->data, parts->len);
    size->divided++;
    return TRUE;
}

static int smallest_first(gconstpointer left, gconstpointer right)
{
    const ScaleSize *a = *(ScaleSize *const *)left, *b = *(ScaleSize *const *)right;
    int order = COMPARE(size_workers(a), size_workers(b));
    return order ? order : COMPARE(a->ranks, b->ranks);
}

gboolean scaling_finish(Scaling *scaling, GError **error)
{
    if (!scaling->sizes->len)
        return fail(error, ERROR_INPUT, "no run is left; give whole runs of two sizes or more");
    g_ptr_array_sort(scaling->sizes, smallest_first);
    const ScaleSize *base = scaling_base(scaling);
    if (scaling->sizes->len == 1)
        return fail(
            error, ERROR_INPUT,
            "every run has %u rank%s of %u working thread%s; give runs of two sizes or more, "
            "or compare these with 'assay diff'",
            base->ranks, base->ranks == 1 ? "" : "s", base->threads, base->threads == 1 ? "" : "s");
    foreach(ScaleSize, size, scaling->sizes) {
        size->wall = spread_of((const double *)size->walls->data, size->walls->len);
        size->speedup = scaling_speedup(scaling, size_workers(size), size->wall.mean);
        size->efficiency = scaling_efficiency(scaling, size_workers(size), size->wall.mean);
    }
    if (base->divided && scaling_largest(scaling)->divided)
        scaling_find_rows(scaling);
    scaling->forecast = forecast_of(scaling);
    return TRUE;
}
