#include "profile/query.h"

#include "base/containers.h"
#include "symbols/names/function_name.h"

#include <string.h>

const char *grouping_name(Grouping by)
{
    static const char *const names[BY_LABEL] = {
        [BY_FUNCTION] = "function", [BY_LINE] = "line",       [BY_FILE] = "file",
        [BY_MODULE] = "module",     [BY_ADDRESS] = "address",
    };
    return by < BY_LABEL ? names[by] : label_names[by - BY_LABEL];
}

/* What the filter makes of a frame. Worked out once for each. */
enum {
    JUDGED = 1,
    FOCUSED = 2,
    IGNORED = 4,
    HIDDEN = 8,
    SHOWN_FROM = 16,
    PRUNED_FROM = 32,
};

static FrameGroup describe(const Filter *filter, const Frame *frame, GString *name)
{
    const Location *location = frame->location;
    const Module *module = location->module;
    const char *function = filter->full_names ? frame->full_name : frame->name;
    g_string_assign(name, function);
    if (!module)
        return (FrameGroup){.function = filter->by < BY_LABEL ? function : NULL};
    /* An import may not say which module code is in. */
    const Module *known = *module->path ? module : NULL;
    switch (filter->by) {
    case BY_LINE:
        if (!frame->file)
            break;
        const char *slash = strrchr(frame->file, '/');
        g_string_append_printf(name, " (%s:%u)", slash ? slash + 1 : frame->file, frame->line);
        return (FrameGroup){
            .function = function, .file = frame->file, .line = frame->line, .module = known};
    case BY_FILE:
        if (frame->file)
            g_string_assign(name, frame->file);
        else
            g_string_printf(name, "[no source: %s]", module->name);
        return (FrameGroup){.file = frame->file};
    case BY_MODULE:
        g_string_assign(name, module->name);
        return (FrameGroup){.module = known};
    case BY_ADDRESS:
        if (!location->address && !module->has_addresses)
            break;
        frame = location->frames;
        function = filter->full_names ? frame->full_name : frame->name;
        g_string_printf(name, "%s+0x%" G_GINT64_MODIFIER "x", module->name, location->address);
        if (!g_str_equal(name->str, function))
            g_string_append_printf(name, " (%s)", function);
        return (FrameGroup){.function = function,
                            .file = frame->file,
                            .line = frame->line,
                            .module = known,
                            .location = location};
    default:
        break;
    }
    return (FrameGroup){.function = function, .module = known};
}

const FrameGroup *query_group(Query *query, const Frame *frame)
{
    if (query->frame_groups[frame->id])
        return query->frame_groups[frame->id];
    g_autoptr(GString) name = g_string_new(NULL);
    FrameGroup wanted = describe(query->filter, frame, name);
    wanted.name = profile_string(query->profile, name->str);
    FrameGroup *group = g_hash_table_lookup(query->groups, &wanted);
    if (!group) {
        group = g_new(FrameGroup, 1);
        *group = wanted;
        group->id = g_hash_table_size(query->groups);
        g_hash_table_add(query->groups, group);
    }
    return query->frame_groups[frame->id] = group;
}

gboolean frame_is_inlined_in(const Frame *frame, const Frame *caller)
{
    return frame->location == caller->location && frame < caller;
}

gboolean query_joins(Query *query, const Frame *frame, const Frame *caller)
{
    Grouping by = query->filter->by;
    return (by == BY_FILE || by == BY_MODULE ||
            (by == BY_ADDRESS && frame_is_inlined_in(frame, caller))) &&
           query_group(query, frame) == query_group(query, caller);
}

void query_groups(Query *query, const GPtrArray *frames, GPtrArray *groups)
{
    g_ptr_array_set_size(groups, 0);
    foreach(const Frame, frame, frames)
        if (!frame_index || !query_joins(query, frame, frames->pdata[frame_index - 1]))
            g_ptr_array_add(groups, (gpointer)query_group(query, frame));
}

static gboolean matches(Query *query, const GRegex *regex, const Frame *frame)
{
    if (!regex)
        return FALSE;
    const char *function = query->filter->full_names ? frame->full_name : frame->name;
    gsize own = frame->location->module ? name_own_length(function) : strlen(function);
    return g_regex_match(regex, function, 0, NULL) ||
           (function[own] && g_regex_match_full(regex, function, own, 0, 0, NULL, NULL)) ||
           g_regex_match(regex, query_group(query, frame)->name, 0, NULL);
}

/* The costs of bare pairs are those of whole functions. */
static gboolean is_hidden(Query *query, const Frame *frame)
{
    const Filter *filter = query->filter;
    return ((filter->joins_inlined || !profile_holds(query->profile, HOLDS_STACKS)) &&
            frame != outermost_frame(frame->location)) ||
           matches(query, filter->hide, frame) ||
           (filter->show && !matches(query, filter->show, frame));
}

static guint8 verdicts_of(Query *query, const Frame *frame)
{
    const Filter *filter = query->filter;
    guint8 *verdicts = &query->frame_verdicts[frame->id];
    if (!*verdicts)
        *verdicts = JUDGED | (matches(query, filter->focus, frame) ? FOCUSED : 0) |
                    (matches(query, filter->ignore, frame) ? IGNORED : 0) |
                    (is_hidden(query, frame) ? HIDDEN : 0) |
                    (matches(query, filter->show_from, frame) ? SHOWN_FROM : 0) |
                    (matches(query, filter->prune_from, frame) ? PRUNED_FROM : 0);
    return *verdicts;
}

gboolean query_is_focused(Query *query, const Frame *frame)
{
    return (verdicts_of(query, frame) & FOCUSED) != 0;
}

static void reverse(GPtrArray *array)
{
    for (guint i = 0, j = array->len; i + 1 < j; i++, j--) {
        gpointer first = array->pdata[i];
        array->pdata[i] = array->pdata[j - 1];
        array->pdata[j - 1] = first;
    }
}

/* Drops the allocator's own frames from a heap stack, with all that is inlined into them. */
static guint32 first_frame_outside_allocator(const Location *location)
{
    guint32 first = location->frame_count;
    while (first && !frame_is(&location->frames[first - 1], TRAIT_ALLOCATOR))
        first--;
    return first;
}

/* `frames` are leaf first. */
static void cut_ends(Query *query, GPtrArray *frames)
{
    guint end = frames->len, first = 0;
    while (query->filter->show_from && end &&
           !(verdicts_of(query, frames->pdata[end - 1]) & SHOWN_FROM))
        end--;
    g_ptr_array_set_size(frames, end);
    while (first < end && !(verdicts_of(query, frames->pdata[first]) & PRUNED_FROM))
        first++;
    if (first < end)
        g_ptr_array_remove_range(frames, 0, first);
}

gboolean query_frames(Query *query, const Metric *metric, guint32 stack, GPtrArray *frames)
{
    const Profile *profile = query->profile;
    gboolean in_allocator = metric->of_heap;
    gboolean in_container =
        metric->of_heap && !query->filter->full_names && !query->filter->keeps_containers;
    gboolean in_mpi = (metric->type.flags & METRIC_OF_MPI_CALLS) == METRIC_OF_MPI_CALLS;
    guint8 seen = 0;
    g_ptr_array_set_size(frames, 0);
    while (stack) {
        StackNode node = g_array_index(profile->nodes, StackNode, stack);
        const Location *location = profile->locations->pdata[node.location];
        guint32 first = in_allocator && node.parent ? first_frame_outside_allocator(location) : 0;
        in_allocator = first == location->frame_count;
        for (guint32 i = first; i < location->frame_count; i++) {
            guint8 verdicts = verdicts_of(query, &location->frames[i]);
            seen |= verdicts;
            /* Memory belongs to the function that used the container. */
            in_container = in_container && frame_is(&location->frames[i], TRAIT_CONTAINER) &&
                           (node.parent || i + 1 < location->frame_count);
            /* The leaf names the call, and a binding's frames above it would do so again. */
            in_mpi = in_mpi && location->frames[i].role == ROLE_MPI;
            if (!(verdicts & HIDDEN) && !in_container && !(in_mpi && location->module))
                g_ptr_array_add(frames, &location->frames[i]);
        }
        stack = node.parent;
    }
    if (query->filter->show_from && !(seen & SHOWN_FROM))
        return FALSE;
    if (seen & (SHOWN_FROM | PRUNED_FROM))
        cut_ends(query, frames);
    if (!frames->len)
        g_ptr_array_add(frames,
                        ((Location *)g_hash_table_lookup(profile->markers, MARKER_HIDDEN))->frames);
    reverse(frames);
    return !(seen & IGNORED) &&
           (!query->filter->focus || seen & FOCUSED || !profile_holds(profile, HOLDS_STACKS));
}

/* In a large profile, each frame is a chain of cache misses. These overlap for a whole stack. */
static void prefetch_frames(const Query *query, guint32 stack)
{
    const Profile *profile = query->profile;
    for (; stack; stack = profile_node(profile, stack).parent)
        __builtin_prefetch(query->frame_groups[profile_leaf(profile, stack)->frames->id]);
}

static gboolean label_frames(Query *query, G_GNUC_UNUSED const Metric *metric, guint32 stack,
                             GPtrArray *frames)
{
    g_ptr_array_set_size(frames, 0);
    for (; stack; stack = profile_node(query->profile, stack).parent)
        g_ptr_array_insert(frames, 0, profile_leaf(query->profile, stack)->frames);
    return TRUE;
}

gboolean query_shown_frames(Query *query, const Metric *metric, guint32 stack, GPtrArray *frames)
{
    return (query->filter->by < BY_LABEL ? query_frames : label_frames)(query, metric, stack,
                                                                        frames);
}

guint32 query_shown_stack(Query *query, const Metric *metric, const Sample *sample)
{
    const Filter *filter = query->filter;
    if (!query_has_sample(query, sample))
        return 0;
    if (filter->by < BY_LABEL)
        return sample->stack;
    g_autoptr(GPtrArray) frames = filter->focus || filter->ignore ? g_ptr_array_new() : NULL;
    if (frames && !query_frames(query, metric, sample->stack, frames))
        return 0;
    guint32 value = profile_label(query->profile, sample->labels, filter->by - BY_LABEL);
    return value ? value : query->profile->no_label;
}

static void each_stack(Query *query, const Metric *metric, gboolean of_labels, StackFound found,
                       gpointer data)
{
    if (!metric->samples->len)
        return;
    guint32 stack_count = query->profile->nodes->len;
    g_autofree Weight *weights = g_new0(Weight, stack_count);
    foreach_value(const Sample, sample, metric->samples)
        if (query_has_sample(query, sample))
            weight_add(
                &weights[of_labels ? query_shown_stack(query, metric, sample) : sample->stack],
                weight_of(sample));
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint32 stack = 1; stack < stack_count; stack++) {
        if (!weights[stack].value && !weights[stack].samples)
            continue;
        prefetch_frames(query, stack);
        if ((of_labels ? label_frames : query_frames)(query, metric, stack, frames))
            found(stack, frames, weights[stack], data);
    }
}

void query_each_stack(Query *query, const Metric *metric, StackFound found, gpointer data)
{
    each_stack(query, metric, FALSE, found, data);
}

void query_each_shown(Query *query, const Metric *metric, StackFound found, gpointer data)
{
    each_stack(query, metric, query->filter->by >= BY_LABEL, found, data);
}

static void mark_stack(guint32 stack, G_GNUC_UNUSED const GPtrArray *frames,
                       G_GNUC_UNUSED Weight weight, gpointer passes)
{
    ((guint8 *)passes)[stack] = TRUE;
}

GPtrArray *query_samples(Query *query, const Metric *metric)
{
    g_autofree guint8 *passes = NULL;
    if (query->filter->focus || query->filter->ignore || query->filter->show_from) {
        passes = g_new0(guint8, query->profile->nodes->len);
        query_each_stack(query, metric, mark_stack, passes);
    }
    GPtrArray *samples = g_ptr_array_sized_new(metric->samples->len);
    foreach_value(Sample, sample, metric->samples)
        if (query_has_sample(query, sample) && (!passes || passes[sample->stack]))
            g_ptr_array_add(samples, sample);
    return samples;
}

Weight query_total(Query *query, const Metric *metric)
{
    Weight total = {0};
    g_autoptr(GPtrArray) samples = query_samples(query, metric);
    foreach(const Sample, sample, samples)
        weight_add(&total, weight_of(sample));
    return total;
}
