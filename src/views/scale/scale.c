#include "views/scale/scale.h"

#include "base/units.h"

#include <math.h>

#define NOTE_INDENT 6
#define NAME_WIDTH 60
/* Of the wall time: less is lost in its rounding. */
#define LEAST_REST 0.001

static void put_ns(json_t *object, const char *key, double ns)
{
    put_integer(object, key, !isnan(ns), isnan(ns) ? 0 : llround(ns));
}

static void put_size(json_t *row, const ScaleSize *size)
{
    put_figure(row, "ranks", size->ranks);
    put_figure(row, "threads", size->threads);
    put_ns(row, "wall_ns", size->wall.mean);
    put_real(row, "speedup", TRUE, size->speedup);
    put_real(row, "efficiency", TRUE, size->efficiency);
    put_ns(row, "wall_deviation_ns", size->wall.count > 1 ? size->wall.deviation : NAN);
    json_t *paths = put_array(row, "recordings");
    foreach(const char, path, size->paths) {
        g_autofree char *valid = g_utf8_make_valid(path, -1);
        json_array_append_new(paths, json_string(valid));
    }
    put_real(row, "no_core_share", TRUE, size->no_core_share);
    guint runs = size->pop_runs;
    put_real(row, "parallel", runs > 0, size->pop.parallel / MAX(runs, 1));
    put_real(row, "load_balance", runs > 0, size->pop.load_balance / MAX(runs, 1));
    put_real(row, "communication", runs > 0, size->pop.communication / MAX(runs, 1));
    put_flag(row, "is_pop_estimated", size->is_pop_estimated);
}

static void put_row(json_t *object, const ScaleRow *row, double whole_loss)
{
    static const char *const kinds[] = {[WALL_FUNCTION] = "function",
                                        [WALL_MPI] = "mpi",
                                        [WALL_WAIT] = "wait",
                                        [WALL_REST] = "rest"};
    gboolean is_call = row->kind == WALL_MPI,
             has_both = row->inside && row->inside != row->step.name;
    put_text(object, "function", is_call ? row->inside : row->step.name);
    put_text(object, "kind", kinds[row->kind]);
    put_text(object, "caller", has_both && is_call ? row->step.name : NULL);
    put_text(object, "inside", has_both && !is_call ? row->inside : NULL);
    put_text(object, "file", row->step.file);
    put_nonzero(object, "line", row->step.line);
    put_text(object, "module", row->step.module);
    put_ns(object, "base_ns", row->base);
    put_ns(object, "ideal_ns", row->ideal);
    put_ns(object, "largest_ns", row->largest);
    put_ns(object, "waited_ns", row->waited);
    put_ns(object, "loss_ns", row_loss(row));
    put_real(object, "loss_share", whole_loss >= 1, row_loss(row) / MAX(whole_loss, 1));
    put_flag(object, "within_noise", row->kind != WALL_REST && fabs(row_loss(row)) < row->noise);
}

static void put_rows(json_t *document, const Scaling *scaling, guint limit)
{
    const ScaleSize *largest = scaling_largest(scaling);
    double ideal = largest->wall.mean * largest->efficiency, loss = largest->wall.mean - ideal;
    put_ns(document, "ideal_ns", ideal);
    put_ns(document, "loss_ns", loss);
    json_t *functions = put_array(document, "functions"), *rest = put_array(document, "rest");
    guint omitted = 0;
    double omitted_loss = 0;
    foreach_value(const ScaleRow, row, scaling->rows) {
        if (row->is_rest || !limit || json_array_size(functions) < limit) {
            put_row(append_object(row->is_rest ? rest : functions), row, loss);
        } else {
            omitted++;
            omitted_loss += row_loss(row);
        }
    }
    put_figure(document, "omitted_rows", omitted);
    put_ns(document, "omitted_loss_ns", omitted_loss);
}

static void put_forecast(json_t *document, const Scaling *scaling)
{
    const Forecast *forecast = &scaling->forecast;
    put_text(document, "not_extrapolated", forecast->withheld);
    if (forecast->withheld) {
        json_object_set_new(document, "extrapolation", json_null());
        return;
    }
    json_t *object = put_object(document, "extrapolation");
    put_ns(object, "fixed_ns", forecast->fixed);
    put_ns(object, "varying_ns", forecast->varying);
    json_t *sizes = put_array(object, "sizes");
    for (guint i = 0; i < forecast->step_count; i++) {
        const ForecastStep *step = &forecast->steps[i];
        json_t *row = append_object(sizes);
        put_figure(row, "workers", step->workers);
        put_ns(row, "wall_ns", step->wall);
        put_ns(row, "low_ns", step->low);
        put_ns(row, "high_ns", step->high);
        put_real(row, "speedup", TRUE, scaling_speedup(scaling, step->workers, step->wall));
        put_real(row, "efficiency", TRUE, scaling_efficiency(scaling, step->workers, step->wall));
    }
}

json_t *scale_document(const Scaling *scaling, guint limit)
{
    json_t *document = json_object();
    put_text(document, "scaling", scaling->is_weak ? "weak" : "strong");
    json_t *runs = put_array(document, "runs");
    foreach(const ScaleSize, size, scaling->sizes)
        put_size(append_object(runs), size);
    put_rows(document, scaling, limit);
    put_forecast(document, scaling);
    put_notes(document, scaling->notes);
    return document;
}

static const char *show_ratio(TextPrinter *out, const json_t *object, const char *key)
{
    return printer_format(out, "%.2f", get_real(object, key));
}

static const char *show_loss(TextPrinter *out, const json_t *object, const char *key)
{
    gint64 ns = get_integer(object, key);
    const char *time = printer_keep(out, format_duration(ABS(ns)));
    return ns ? printer_format(out, "%c%s", ns < 0 ? '-' : '+', time) : "0";
}

static const char *show_time(TextPrinter *out, const json_t *object, const char *key)
{
    return get_figure(object, key) ? show_duration(out, object, key) : NULL;
}

static const char *show_pop(TextPrinter *out, const json_t *run, const char *key)
{
    const char *share = show_share(out, run, key);
    return share && get_flag(run, "is_pop_estimated") ? printer_format(out, "~%s", share) : share;
}

static const char *show_deviation(TextPrinter *out, const json_t *run, const char *key)
{
    const char *time = show_duration(out, run, key);
    return time ? printer_format(out, "+-%s", time) : NULL;
}

static const char *show_inputs(TextPrinter *out, const json_t *run, const char *key)
{
    gsize count = get_length(run, key);
    return count > 1 ? printer_format(out, "%zu runs", count)
                     : json_string_value(get_row(run, key, 0));
}

static const char *show_code(TextPrinter *out, const json_t *row, const char *key)
{
    const char *name = printer_clip(out, get_text(row, key), NAME_WIDTH);
    const char *caller = get_text(row, "caller"), *inside = get_text(row, "inside"),
               *place = show_place(out, row, "file");
    if (caller || inside)
        name = printer_format(out, caller ? "%s from %s" : "%s, in %s", name,
                              printer_clip(out, caller ? caller : inside, NAME_WIDTH));
    return place ? printer_format(out, "%s (%s)", name, place) : name;
}

static const char *show_noise(G_GNUC_UNUSED TextPrinter *out, const json_t *row, const char *key)
{
    return get_flag(row, key) ? "noise" : NULL;
}

static const char *show_estimate(TextPrinter *out, const json_t *row, const char *key)
{
    return printer_format(out, "~%s",
                          g_str_equal(key, "wall_ns")   ? show_duration(out, row, key)
                          : g_str_equal(key, "speedup") ? show_ratio(out, row, key)
                                                        : show_share(out, row, key));
}

static const Column run_columns[] = {
    {"Ranks", "ranks", .show = show_count},
    {"Threads", "threads", .show = show_count},
    {"Wall time", "wall_ns", .show = show_duration},
    {"Spread", "wall_deviation_ns", .show = show_deviation},
    {"Speed-up", "speedup", .show = show_ratio},
    {"Efficiency", "efficiency", .show = show_share},
    {"POP: parallel", "parallel", .show = show_pop},
    {"Balance", "load_balance", .show = show_pop},
    {"Comm.", "communication", .show = show_pop},
    {"Recording", "recordings", show_inputs, .is_text = TRUE},
    {0},
};

static const Column loss_columns[] = {
    {"Loss", "loss_ns", .show = show_loss},
    {"Share", "loss_share", .show = show_share},
    {"", "within_noise", show_noise, .is_text = TRUE},
    {"Smallest", "base_ns", .show = show_time},
    {"Largest", "largest_ns", .show = show_time},
    {"Waited for", "waited_ns", .show = show_time},
    {"Code", "function", show_code, .is_text = TRUE},
    {0},
};

static const Column estimate_columns[] = {
    {"Workers", "workers", .show = show_count},
    {"Wall time", "wall_ns", .show = show_estimate},
    {"From", "low_ns", .show = show_duration},
    {"To", "high_ns", .show = show_duration},
    {"Speed-up", "speedup", .show = show_estimate},
    {"Efficiency", "efficiency", .show = show_estimate},
    {0},
};

static void print_losses(const json_t *document, TextPrinter *out)
{
    const json_t *largest = get_row(document, "runs", get_length(document, "runs") - 1);
    printer_heading(out, "What fails to scale");
    printer_printf(
        out, "The largest size takes %s. Perfect scaling would take %s: %s.",
        show_duration(out, largest, "wall_ns"), show_duration(out, document, "ideal_ns"),
        get_integer(document, "loss_ns") > 0
            ? printer_format(out, "a loss of %s", show_duration(out, document, "loss_ns"))
            : "nothing is lost");
    foreach_row(row, get_member(document, "functions"))
        printer_add_row(out, loss_columns, row);
    if (get_figure(document, "omitted_rows")) {
        const char **cells = printer_add_row(out, loss_columns, NULL);
        cells[0] = show_loss(out, document, "omitted_loss_ns");
        cells[G_N_ELEMENTS(loss_columns) - 2] = printer_format(
            out, "%s more; '--limit 0' shows all", show_count(out, document, "omitted_rows"));
    }
    foreach_row(row, get_member(document, "rest"))
        if (ABS(get_integer(row, "loss_ns")) >= LEAST_REST * get_figure(largest, "wall_ns"))
            printer_add_row(out, loss_columns, row);
    printer_end_table(out, loss_columns, TABLE_SPARSE);
}

static void print_forecast(const json_t *document, gboolean is_weak, TextPrinter *out)
{
    const char *withheld = get_text(document, "not_extrapolated");
    const json_t *model = get_member(document, "extrapolation");
    if (withheld) {
        printer_printf(out, "No extrapolation: %s.", withheld);
        return;
    }
    printer_heading(out, "Extrapolation");
    printer_printf(out,
                   is_weak ? "The runs fit %s + %s for each doubling of the workers. If that holds:"
                           : "The runs fit Amdahl's law as %s + %s / workers. If that holds:",
                   show_duration(out, model, "fixed_ns"), show_duration(out, model, "varying_ns"));
    printer_table(out, estimate_columns, get_member(model, "sizes"));
}

void scale_print_text(const json_t *document, FILE *file)
{
    g_auto(TextPrinter) out = printer_on(file);
    gboolean is_weak = g_str_equal(get_text(document, "scaling"), "weak");
    printer_heading(&out, is_weak ? "Weak scaling" : "Strong scaling");
    printer_sparse_table(&out, run_columns, get_member(document, "runs"));
    printer_line(&out, "");
    print_losses(document, &out);
    printer_line(&out, "");
    print_forecast(document, is_weak, &out);
    foreach_row(note, get_member(document, "notes"))
        if (!get_flag(note, "warning"))
            printer_field(&out, "Note", NOTE_INDENT, get_text(note, "text"));
}
