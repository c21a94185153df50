#include "stat/table.h"

#include "base/secrets.h"
#include "base/statistics.h"
#include "proc/perf.h"
#include "views/text/document.h"

#include <math.h>

static const Trial *trial_at(const CommandRuns *batch, guint run)
{
    return &g_array_index(batch->trials, Trial, run);
}

static double *values_of(const CommandRuns *batch, QuantityId id)
{
    double *values = g_new(double, batch->trials->len);
    for (guint run = 0; run < batch->trials->len; run++)
        values[run] = trial_at(batch, run)->measures[id].value;
    return values;
}

static json_t *number(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && value < (double)G_MAXINT64 ? json_integer((json_int_t)value)
                                                               : json_real(value);
}

static void put_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, number(value));
}

/* JSON's reals have six digits here, and a large count has more. */
static void put_amount(json_t *object, const char *key, double value)
{
    put_number(object, key, value >= 1e5 ? round(value) : value);
}

static void add_note(json_t *notes, const char *code, const char *text)
{
    for (gsize i = 0; i < json_array_size(notes); i++)
        if (g_str_equal(get_text(json_array_get(notes, i), "code"), code))
            return;
    append_note(notes, &(Note){.code = code, .text = text});
}

static const char *explain_absence(const CommandRuns *batch, QuantityId id, json_t *notes)
{
    if (!batch->trials->len)
        return "not run";
    int refusal = trial_at(batch, 0)->measures[id].refusal;
    if (counter_is_missing(refusal))
        return "not supported";
    if (!refusal) {
        add_note(notes, "not-counted",
                 "An event is not counted if it gets no turn on a counter: the run was too short, "
                 "or other tools hold the counters.");
        return "not counted";
    }
    g_autofree char *reason = perf_explain(refusal);
    g_autofree char *text = g_strdup_printf("Hardware events were not measured: %s.", reason);
    add_note(notes, "counters-denied", text);
    return "not allowed";
}

static void put_quantity(json_t *object, const CommandRuns *batch, QuantityId id, json_t *notes)
{
    const QuantityType *quantity = &quantities[id];
    guint runs = batch->trials->len;
    g_autofree double *values = values_of(batch, id), *wholes = values_of(batch, quantity->whole);
    Spread spread = spread_of(values, runs);
    put_text(object, "unit", quantity->unit);
    put_amount(object, "mean", spread.mean);
    put_amount(object, "deviation", spread.deviation);
    put_amount(object, "standard_error", spread.deviation / sqrt(spread.count));
    put_number(object, "min", spread.min);
    put_number(object, "max", spread.max);
    put_number(object, "share",
               quantity->whole_name ? ratio_of_pairs(values, wholes, runs).ratio : NAN);
    json_t *each = put_array(object, "values");
    double counted = 0;
    for (guint run = 0; run < runs; run++) {
        json_array_append_new(each, number(values[run]));
        counted += trial_at(batch, run)->measures[id].counted;
    }
    put_number(object, "counted_share", spread.count ? counted / runs : NAN);
    put_text(object, "not_measured", spread.count ? NULL : explain_absence(batch, id, notes));
    if (spread.count && counted < runs)
        add_note(notes, "multiplexed",
                 "~ marks an estimate: with more events than counters, each is counted for part of "
                 "the time and scaled up.");
}

static void put_batch(json_t *object, const Experiment *experiment, const CommandRuns *batch,
                      json_t *notes)
{
    g_auto(GStrv) command = secrets_mask_command(batch->command);
    put_words(object, "command", command);
    put_figure(object, "runs", batch->trials->len);
    guint failures = 0;
    for (guint run = 0; run < batch->trials->len; run++) {
        failures += trial_at(batch, run)->wait_status != 0;
        if (trial_at(batch, run)->was_stopped)
            add_note(notes, "stopped", "A run was stopped for a while, which is in its wall time.");
    }
    put_figure(object, "failures", failures);
    json_t *measured = put_object(object, "quantities");
    gboolean has_events = FALSE;
    for (QuantityId id = 0; id < experiment->end; id++) {
        json_t *figures = put_object(measured, quantities[id].key);
        put_quantity(figures, batch, id, notes);
        has_events |= quantities[id].is_event && !get_text(figures, "not_measured");
    }
    if (has_events && experiment->is_user_only)
        add_note(notes, "user-only",
                 "Hardware events are those of user code: counting in the kernel needs "
                 "kernel.perf_event_paranoid at 1 or below.");
}

static void put_ratios(json_t *ratios, const Experiment *experiment)
{
    const CommandRuns *batches = experiment->batches;
    for (QuantityId id = 0; id < experiment->end; id++) {
        g_autofree double *a = values_of(&batches[0], id), *b = values_of(&batches[1], id);
        Ratio ratio = ratio_of_pairs(a, b, MIN(batches[0].trials->len, batches[1].trials->len));
        json_t *object = put_object(ratios, quantities[id].key);
        put_number(object, "ratio", ratio.ratio);
        put_number(object, "low", ratio.low);
        put_number(object, "high", ratio.high);
    }
}

json_t *table_build(const Experiment *experiment)
{
    json_t *document = json_object(), *notes = json_array();
    put_figure(document, "requested_runs", experiment->runs);
    put_figure(document, "warmups", experiment->warmups);
    put_text(document, "cut_short", experiment->cut_short);
    json_t *commands = put_array(document, "commands");
    for (guint i = 0; i < experiment->batch_count; i++)
        put_batch(append_object(commands), experiment, &experiment->batches[i], notes);
    if (experiment->batch_count > 1) {
        put_number(document, "confidence", CONFIDENCE);
        put_ratios(put_object(document, "ratios"), experiment);
    }
    json_object_set_new(document, "notes", notes);
    return document;
}
