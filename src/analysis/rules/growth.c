/* Memory keeps rising. load/records/growth.c tells that from set-up and from a saw-tooth. */
#include "analysis/rules/rules.h"
#include "profile/trend.h"

/* Of the peak, and in all: less is lost in what buffers and caches take. */
#define LEAST_SHARE 0.1
#define LEAST_BYTES (16 * MIB)
/* In a shorter run, a gain that is spread over places may be that of one stage after another. */
#define SURE_RUN_NS (60 * NS_PER_SECOND)
#define MOST_OF_GAIN 0.8
#define SECONDS_PER_HOUR 3600

static const Frame *own_frame_of(const GPtrArray *frames)
{
    return own_frame(
        &(CallPath){.frames = (const Frame *const *)frames->pdata, .depth = frames->len});
}

static const char *say_second(Study *study, FunctionCost second, guint64 gain)
{
    if (!second.frame || second.value < LEAST_SHARE * gain)
        return "";
    return say(study, ", and %s gained %s", say_place(study, second.frame),
               say_amount(study, study_metric(study, METRIC_GROWTH), second.value));
}

/* Filling ends with the block, so it is not carried on for an hour. */
static const char *say_outlook(Study *study, Trend own, Trend all)
{
    if (own.filled > own.bytes / 2)
        return "it is filling memory that it had reserved, and can go on until that is full";
    double bytes = (double)trend_per_second(all) * SECONDS_PER_HOUR * (all.bytes - all.filled) /
                   MAX(all.bytes, 1);
    return say(study, "another hour like this would add %s%s",
               say_amount(study, study_metric(study, METRIC_GROWTH), MIN(bytes, 0x1p62)),
               own.bytes < all.bytes - all.filled ? ", at all sites together" : "");
}

/* Programs make room for their results and then compute them. That matters if they are cut off. */
static gboolean is_harmless(const Study *study, Trend own, Trend all)
{
    return own.filled > own.bytes / 2 && all.bytes < all.filled + LEAST_BYTES &&
           has_run_to_its_end(study);
}

static void add_if_foreign(guint32 stack, const GPtrArray *frames, Weight weight, gpointer sum)
{
    CallPath path = {stack, weight, (const Frame *const *)frames->pdata, frames->len};
    const Frame *frame = own_frame(&path);
    gboolean runs_script = find_trait(&path, TRAIT_SCRIPT_LOOP) != NO_FRAME ||
                           find_trait(&path, TRAIT_JAVA) != NO_FRAME ||
                           find_trait(&path, TRAIT_JIT) != NO_FRAME;
    if (frame && frame_is(frame, TRAIT_INSTALLED) && !runs_script)
        *(guint64 *)sum += weight.value;
}

/*
 * A compiler or a sort keeps all that it reads. If such a program finishes, and runs no code of the
 * user's, nothing shows a leak and there is nothing for the user to free.
 */
static gboolean is_of_finished_tool(Study *study, const Metric *growth, guint64 gain)
{
    guint64 foreign = 0;
    if (has_run_to_its_end(study))
        query_each_stack(study->query, growth, add_if_foreign, &foreign);
    return foreign >= MOST_OF_GAIN * gain;
}

static const char *say_advice(Study *study, const Frame *place, Trend own, Trend all)
{
    if (own.filled > own.bytes / 2 && place && frame_is(place, TRAIT_INSTALLED))
        return say(study, "%s It is installed code: look for a setting that limits its memory.",
                   is_harmless(study, own, all) ? "That is no fault."
                                                : "Ask for memory for the whole block.");
    if (is_harmless(study, own, all))
        return "That is no fault. If memory is short, write the block's contents to a file as "
               "you go, and use a smaller block.";
    if (own.filled > own.bytes / 2)
        return "Ask for memory for the whole block, or write its contents to a file as you go and "
               "use a smaller block again and again.";
    return say(study,
               "Unless it is meant to pile up, free or clear it after each step, or write it to a "
               "file as you go.%s",
               study->totals.wall_ns < SURE_RUN_NS && own.bytes < MOST_OF_GAIN * all.bytes
                   ? " In so short a run, stages of set-up can look the same."
                   : "");
}

gboolean find_growth(Study *study, Finding *finding)
{
    const Metric *growth = study_metric(study, METRIC_GROWTH);
    guint64 wall_ns = study->totals.wall_ns, peak = study->totals.peak_memory;
    if (found_by(study, find_runaway) || query_unmeasured(study->query, growth) ||
        wall_ns == NOT_MEASURED || wall_ns < GROWTH_LEAST_RUN_NS ||
        !growth_is_lasting(study->query, wall_ns))
        return FALSE;
    guint64 gain = query_total(study->query, growth).value;
    if (gain < LEAST_BYTES || (peak != NOT_MEASURED && gain < LEAST_SHARE * peak))
        return FALSE;
    g_autoptr(LineCosts) growers = line_costs_of(study, METRIC_GROWTH);
    FunctionCost first = line_costs_take(growers), second = line_costs_take(growers);

    Trend own = growth_trend(study->query, first.frame, own_frame_of),
          all = growth_trend(study->query, NULL, NULL);
    gboolean is_tool = own.filled <= own.bytes / 2 && is_of_finished_tool(study, growth, gain);
    finding->severity = is_tool || is_harmless(study, own, all) ? SEVERITY_INFO : SEVERITY_WARNING;
    finding->place = first.frame;
    finding->title = say(study, "%s keeps growing by %s/s.",
                         first.frame ? say_place(study, first.frame) : "Memory",
                         say_amount(study, growth, trend_per_second(own)));
    finding->evidence =
        say(study, "It gained %s in %s%s; %s.", say_amount(study, growth, own.bytes),
            say_time(study, own.ns), say_second(study, second, gain),
            is_tool ? "it is installed code, and came to its end" : say_outlook(study, own, all));
    finding->advice = is_tool
                          ? "It may be meant to keep its data until then, as a compiler does. For "
                            "a larger input, ask for more memory or give it the work in parts."
                          : say_advice(study, first.frame, own, all);
    finding->cost_bytes = gain;
    if (peak != NOT_MEASURED && peak)
        finding->cost_share = MIN((double)gain / peak, 1);
    finding->view = "tree";
    finding->metric = growth;
    return TRUE;
}
