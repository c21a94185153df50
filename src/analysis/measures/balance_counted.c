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

CountedFit fit_to_counts(const Query *query, const Thread *thread, const ThreadTimes *sampled,
                         const ThreadTimes *counted)
{
    double in_mpi = 0, seen_in_mpi = 0, on_core = 0, off_core = 0, all_off_core = 0, all = 0;
    for (guint i = counted->starts[thread->index]; i < counted->starts[thread->index + 1]; i++)
        in_mpi += counted->samples[i]->value;
    for (guint i = sampled->starts[thread->index]; i < sampled->starts[thread->index + 1]; i++) {
        const Sample *sample = sampled->samples[i];
        const StackState *state = &sampled->states[sample->stack];
        all += sample->value;
        all_off_core += sample->count || state->activity == ACTIVITY_MPI_SETUP ? 0 : sample->value;
        if (state->mpi_call)
            seen_in_mpi += sample->count ? sample->value : 0;
        else if (!is_unplaced(state))
            *(sample->count ? &on_core : &off_core) += sample->value;
    }
    /* Blocked time is not kept by label, so it could not be set against time in MPI. */
    if (!in_mpi || query_filters_labels(query) ||
        seen_in_mpi - in_mpi > MOST_UNCOUNTED * all + SAMPLING_ERRORS * sqrt(all * SAMPLE_NS))
        return (CountedFit){.on_core = 1, .off_core = 1};
    if (!query->filter->focus && !query->filter->ignore)
        all = thread_time_within(query->profile, thread, 0, OPEN_END);

    /* Where a thread was while off its core is the least sure, so that gives way first. */
    double outside = MAX(all - in_mpi, 0);
    double fitted = off_core ? CLAMP(outside - on_core, 0, all_off_core) : 0;
    double scale = outside / MAX(on_core + fitted, 1);
    return (CountedFit){TRUE, outside, scale, scale * fitted / MAX(off_core, 1)};
}
