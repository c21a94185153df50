/* Where a thread's time in MPI was counted, its samples only have to share out the rest. */
#include "analysis/measures/balance.h"

#include <math.h>

/* Of a thread's time. If samples find so much more of it in MPI, calls have bypassed the hooks. */
#define MOST_UNCOUNTED 0.1
#define SAMPLING_ERRORS 3

guint64 thread_time_within(const Profile *profile, const Thread *thread, guint64 from_ns,
                           guint64 to_ns)
{
    guint64 start = MAX(MAX(thread->start_ns, thread->image->start_ns), profile->from_ns);
    guint64 end = MIN(MIN(thread->end_ns, thread->image->end_ns), profile->to_ns);
    start = MAX(start, from_ns);
    end = MIN(MIN(end, to_ns), thread->image->process->collector->last_ns);
    return end - MIN(end, start);
}

/* The hooks do most of their work outside the time that they count, even under a binding. */
static gboolean is_in_hooks(const CountedFit *fit, guint32 stack)
{
    const Frame *leaf = fit->states[stack].leaf;
    if (!leaf || !frame_is_marker(leaf, MARKER_ASSAY))
        return FALSE;
    while (stack && profile_leaf(fit->profile, stack)->frames->role == ROLE_MARKER)
        stack = profile_node(fit->profile, stack).parent;
    return stack && !frame_is(profile_leaf(fit->profile, stack)->frames, TRAIT_MEMORY_CALL);
}

CountedFit fit_to_counts(const Query *query, const Thread *thread, const ThreadTimes *sampled,
                         const ThreadTimes *counted)
{
    const guint *starts = &sampled->starts[thread->index], *calls = &counted->starts[thread->index];
    CountedFit fit = {.samples = starts[1] - starts[0],
                      .sampled = sampled->samples + starts[0],
                      .counted = counted->samples + calls[0],
                      .sampled_count = starts[1] - starts[0],
                      .states = sampled->states,
                      .profile = query->profile};
    double in_mpi = 0, seen_in_mpi = 0, on_core = 0, off_core = 0, all_off_core = 0, all = 0;
    double hooks_on_core = 0, hooks_off_core = 0;
    for (guint i = 0; i < calls[1] - calls[0]; i++)
        in_mpi += fit.counted[i]->value;
    /* Blocked time is not kept by label, so it could not be set against time in MPI. */
    if (!in_mpi || query_filters_labels(query))
        return fit;
    for (guint i = 0; i < fit.sampled_count; i++) {
        const Sample *sample = fit.sampled[i];
        const StackState *state = &fit.states[sample->stack];
        all += sample->value;
        all_off_core += sample->count || state->activity == ACTIVITY_MPI_SETUP ? 0 : sample->value;
        gboolean in_hooks = is_in_hooks(&fit, sample->stack);
        if (in_hooks)
            *(sample->count ? &hooks_on_core : &hooks_off_core) += sample->value;
        if (state->mpi_call && !in_hooks)
            seen_in_mpi += sample->count ? sample->value : 0;
        else if (!is_unplaced(state))
            *(sample->count ? &on_core : &off_core) += sample->value;
    }
    if (seen_in_mpi - in_mpi > MOST_UNCOUNTED * all + SAMPLING_ERRORS * sqrt(all * SAMPLE_NS))
        return fit;
    if (!query->filter->focus && !query->filter->ignore)
        all = thread_time_within(query->profile, thread, 0, OPEN_END);

    /* Where a thread was while off its core is the least sure, so that gives way first. */
    double outside = MAX(all - in_mpi, 0);
    double fitted = off_core ? CLAMP(outside - on_core, 0, all_off_core) : 0;
    fit.is_counted = TRUE;
    fit.samples += calls[1] - calls[0];
    fit.on_core = outside / MAX(on_core + fitted, 1);
    fit.off_core = fit.on_core * fitted / MAX(off_core, 1);
    fit.in_hooks = MIN(fit.on_core * hooks_on_core + fit.off_core * hooks_off_core, outside);
    fit.outside = outside - fit.in_hooks;
    return fit;
}

Sample fitted_sample(const CountedFit *fit, guint index)
{
    if (index >= fit->sampled_count)
        return *fit->counted[index - fit->sampled_count];
    Sample sample = *fit->sampled[index];
    const StackState *state = &fit->states[sample.stack];
    if (fit->is_counted)
        sample.value = state->mpi_call || is_unplaced(state) || is_in_hooks(fit, sample.stack)
                           ? 0
                           : sample.value * (sample.count ? fit->on_core : fit->off_core);
    return sample;
}
