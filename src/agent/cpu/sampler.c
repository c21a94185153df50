#include "agent/cpu/sampler.h"

#include "agent/core/machine.h"
#include "agent/core/tallies.h"
#include "agent/cpu/perf_source.h"
#include "agent/crash/crashes.h"

#include <errno.h>
#include <sys/resource.h>

/* Soon enough that the first tick to meet a thread samples it, however short its life. */
#define FIRST_EXPIRY_NS 20000
/* A walk of this many frames costs about 1% of a tick, and earns one tick of rest. */
#define FRAMES_PER_SKIP 4096
#define SAMPLES_PER_NAME 64
#define MOST_PERIODS_WAITING 8
#define SIGNAL_PARTS 8
/* From here on, only the threads of one process could take a noticeable part. */
#define AMPLE_SIGNALS 2048
/* The calling thread's CPU time as the ticks found it: all of it, and that in user code. */
#define CLOCK_THREAD_TICKS ((clockid_t)-4)
#define CLOCK_THREAD_USER_TICKS ((clockid_t)-3)

static uint64_t tick_ns, timer_period_ns;

bool sampler_start(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    tick_ns = tick.tv_nsec;
    timer_period_ns = settings.cpu_period_ns > tick_ns ? settings.cpu_period_ns : tick_ns;
    return sampler_is_wanted();
}

bool sampler_is_wanted(void)
{
    return settings.cpu_period_ns || settings.event_period;
}

bool sampler_uses_perf(void)
{
    return settings.cpu_by_perf || settings.avoids_lockstep || settings.event_period;
}

static struct timespec to_timespec(uint64_t ns)
{
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

/* In all of the user's processes; 0 if unknown. */
__attribute__((noinline)) static uint64_t queued_signals(void)
{
    char status[2048];
    system_read_text("/proc/self/status", status, sizeof status);
    return strtoull(text_field(status, "\nSigQ:"), NULL, 10);
}

/* A timer holds one of the user's pending signals, of which we take only a part. */
static bool may_have_timer(void)
{
    uint64_t limit = system_limit(RLIMIT_SIGPENDING), share = limit / SIGNAL_PARTS;
    uint64_t own = threads_running() - 1;
    if (limit >= AMPLE_SIGNALS && own < share)
        return true;
    uint64_t queued = queued_signals();
    return (queued ? queued : own) < share;
}

static int open_timer(Sampler *sampler)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = sampler->signal,
                             .sigev_value.sival_ptr = SAMPLE_MARK,
                             ._sigev_un._tid = this_thread.thread->tid};
    int timer;
    sampler->has_share = sampler->has_share || may_have_timer();
    if (!sampler->has_share ||
        system_call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0) {
        agent_report(TROUBLE_NO_TIMER);
        return -1;
    }
    /* Makes the chance of a first sample the thread's CPU time over the period. */
    uint64_t phase =
        system_clock_ns(CLOCK_MONOTONIC) * 0x9e3779b1u % (timer_period_ns - tick_ns + 1);
    struct itimerspec times = {to_timespec(timer_period_ns), to_timespec(FIRST_EXPIRY_NS + phase)};
    system_call(SYS_timer_settime, timer, 0, &times, NULL);
    return timer;
}

static void close_timer(Sampler *sampler)
{
    if (sampler->timer >= 0)
        system_call(SYS_timer_delete, sampler->timer);
    sampler->timer = -1;
}

/* Only a thread that has met a tick is worth the cost of a perf event. */
static void switch_to_perf_clock(Sampler *sampler)
{
    sampler->clock =
        perf_source_open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, settings.cpu_period_ns);
    if (sampler->clock.ring)
        close_timer(sampler);
}

static void open_sources(Sampler *sampler)
{
    if (!sampler_is_wanted())
        return;
    if (!sampler->signal) {
        agent_report(TROUBLE_SIGNAL_DENIED);
        return;
    }
    if (settings.event_period)
        sampler->event =
            perf_source_open(settings.event_type, settings.event_config, settings.event_period);
    if (settings.cpu_by_perf && sampler->last_cpu_ns)
        switch_to_perf_clock(sampler);
    if (settings.cpu_period_ns && !sampler->clock.ring)
        sampler->timer = open_timer(sampler);
}

void sampler_begin_thread(Sampler *sampler, int signal)
{
    *sampler = (Sampler){.signal = signal, .timer = -1};
    open_sources(sampler);
}

static void close_sources(Sampler *sampler)
{
    close_timer(sampler);
    perf_source_close(&sampler->clock);
    perf_source_close(&sampler->event);
    sampler->signalled = 0;
}

/* No handler, be it ours or one that changes their signal, may meet the sources half changed. */
static void change_sources(Sampler *sampler, bool opens)
{
    uint64_t mask = system_mask_signals(SIG_BLOCK, ASYNCHRONOUS_SIGNALS);
    close_sources(sampler);
    if (opens)
        open_sources(sampler);
    system_mask_signals(SIG_SETMASK, mask);
}

void sampler_end_thread(Sampler *sampler)
{
    change_sources(sampler, false);
}

/* A child of vfork shares its parent's sampler. */
static bool is_sampling_here(void)
{
    return sampler_is_wanted() && this_thread.thread && agent_in_own_process();
}

void sampler_pause(void)
{
    if (is_sampling_here())
        change_sources(&this_thread.thread->sampler, false);
}

void sampler_resume(int signal)
{
    if (!is_sampling_here())
        return;
    this_thread.thread->sampler.signal = signal;
    change_sources(&this_thread.thread->sampler, true);
}

void sampler_hold(void)
{
    Sampler *sampler = is_sampling_here() ? &this_thread.thread->sampler : NULL;
    struct itimerspec before = {0};
    if (sampler && sampler->timer >= 0 && !sampler->held_due_ns &&
        system_call(SYS_timer_settime, sampler->timer, 0, &(struct itimerspec){0}, &before) == 0)
        sampler->held_due_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID) +
                               before.it_value.tv_sec * NS_PER_SECOND + before.it_value.tv_nsec;
}

void sampler_release(void)
{
    Sampler *sampler = this_thread.thread ? &this_thread.thread->sampler : NULL;
    if (!sampler || !sampler->held_due_ns || !agent_is_active())
        return;
    int saved_errno = errno;
    struct itimerspec times = {to_timespec(timer_period_ns), to_timespec(sampler->held_due_ns)};
    sampler->held_due_ns = 0;
    this_thread.releasing_timer = true;
    system_call(SYS_timer_settime, sampler->timer, TIMER_ABSTIME, &times, NULL);
    this_thread.releasing_timer = false;
    errno = saved_errno;
}

bool sampler_sent(const siginfo_t *info)
{
    return info->si_code == SI_TIMER ? info->si_value.sival_ptr == SAMPLE_MARK
                                     : info->si_code == POLL_IN;
}

/* Each overflow queues a signal, and the first of those that wait together speaks for all. */
static bool has_overflowed(Sampler *sampler)
{
    uint64_t before = sampler->signalled;
    sampler->signalled =
        perf_source_overflows(&sampler->clock) + perf_source_overflows(&sampler->event);
    return sampler->signalled != before;
}

static Ref count(MetricId metric, const PackedFrame *frames, uint32_t length, uint64_t samples)
{
    Ref tally = samples ? tallies_find(metric, frames, length) : 0;
    if (tally)
        ((SharedTally *)arena_at(tally))->values[0] += samples;
    return tally;
}

static Ref count_cpu(const Stack *stack, uint64_t samples)
{
    Ref tally = count(METRIC_CPU, stack->frames, stack->length, samples);
    if (tally) {
        SharedThread *record = arena_at(this_thread.record);
        record->last_stack = ((const SharedTally *)arena_at(tally))->stack;
        record->last_stack_ns = system_clock_ns(CLOCK_MONOTONIC);
        threads_extend_history(this_thread.thread, record->last_stack);
    }
    return tally;
}

static ThreadKind *kind_of_this_thread(void)
{
    return &this_image
                ->kinds[bucket_of((uintptr_t)this_thread.thread->routine, ROUTINE_BUCKET_BITS)];
}

/* Time waits for the next first sample of its kind; if that is slow to come, the last takes it. */
void sampler_settle_thread(uint64_t cpu_ns, uint64_t own_ns)
{
    ThreadKind *kind = kind_of_this_thread();
    int64_t missed = (int64_t)(cpu_ns - own_ns);
    int64_t waiting = atomic_fetch_add(&kind->unsampled_ns, missed) + missed;
    if (waiting < (int64_t)(MOST_PERIODS_WAITING * timer_period_ns) || !kind->last_first_sample ||
        !atomic_compare_exchange_strong(&kind->unsampled_ns, &waiting, 0))
        return;
    SharedTally *tally = arena_at(kind->last_first_sample);
    ((SharedThread *)arena_at(tally->thread))->sampled_ns += waiting;
    tally->values[0]++;
}

/*
 * A first sample stands for a whole period, to make up for the time after a thread's last sample
 * and for the short threads that get none. Threads can fall in step with the tick, so it also
 * corrects what that rule got wrong for earlier threads of its kind.
 */
static uint64_t weigh_first(void)
{
    ThreadKind *kind = kind_of_this_thread();
    int64_t least = timer_period_ns / 4,
            weight = timer_period_ns + atomic_exchange(&kind->unsampled_ns, 0);
    if (weight >= least)
        return weight;
    kind->unsampled_ns += weight - least;
    return least;
}

/* The CPU time since the last sample. */
static uint64_t weigh(Sampler *sampler)
{
    uint64_t now = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t weight = sampler->last_cpu_ns ? now - sampler->last_cpu_ns : weigh_first();
    sampler->own_ns += sampler->last_cpu_ns ? weight : timer_period_ns;
    sampler->last_cpu_ns = now;
    SharedThread *record = arena_at(this_thread.record);
    record->sampled_ns += weight;
    if (record->tid)
        record->cpu_ns = now;
    return weight;
}

/* One signal follows a long system call, and stands for all of its periods. */
static void count_tick(Sampler *sampler, const Stack *stack)
{
    bool first = !sampler->last_cpu_ns;
    uint64_t periods = (weigh(sampler) + timer_period_ns / 2) / timer_period_ns;
    Ref tally = count_cpu(stack, periods && !first ? periods : 1);
    if (first)
        kind_of_this_thread()->last_first_sample = tally;
    if (settings.cpu_by_perf && first)
        switch_to_perf_clock(sampler);
}

static bool has_both_clocks(const Sampler *sampler)
{
    return sampler->clock.ring && sampler->timer >= 0;
}

/*
 * Periods that ended in the kernel gave no signal. Their stack is that of the next tick that meets
 * the thread there, which is `in_kernel`; without a timer, or if none does so soon, nobody knows
 * it.
 */
static void count_kernel_periods(Sampler *sampler, const Stack *in_kernel)
{
    static const PackedFrame kernel = FRAME_KERNEL;
    int64_t period = sampler->clock.period;
    sampler->kernel_ns += weigh(sampler);
    /* The event's clock also runs while a hypervisor has taken the core. */
    if (sampler->kernel_ns < -period)
        sampler->kernel_ns = -period;
    int64_t periods = sampler->kernel_ns / period;
    if (periods < (has_both_clocks(sampler) && !in_kernel ? MOST_PERIODS_WAITING : 1))
        return;
    if (in_kernel)
        count_cpu(in_kernel, periods);
    else
        count(METRIC_CPU, &kernel, 1, periods);
    sampler->kernel_ns %= period;
}

static void count_perf_clock(Sampler *sampler, const Stack *stack, uint64_t overflows,
                             bool is_from_kernel)
{
    int64_t period = sampler->clock.period;
    count_cpu(stack, overflows);
    sampler->kernel_ns -= (int64_t)overflows * period;
    /* A timer does this as a rule; see sampler_take. */
    if (is_from_kernel || !has_both_clocks(sampler) ||
        sampler->kernel_ns < -MOST_PERIODS_WAITING * period)
        count_kernel_periods(sampler, is_from_kernel ? stack : NULL);
}

/* Whether most of the ticks since the last call met the thread in the kernel. */
static bool ticked_in_kernel(Sampler *sampler)
{
    uint64_t user_before = sampler->user_ns, system_before = sampler->system_ns;
    sampler->user_ns = system_clock_ns(CLOCK_THREAD_USER_TICKS);
    sampler->system_ns = system_clock_ns(CLOCK_THREAD_TICKS) - sampler->user_ns;
    return (int64_t)(sampler->system_ns - system_before) >
           (int64_t)(sampler->user_ns - user_before);
}

static void observe_stretch(Sampler *sampler, uint64_t cpu_ns)
{
    Stretch before = sampler->so_far, *now = &sampler->so_far;
    now->cpu_ns = cpu_ns;
    now->wall_ns = system_clock_ns(CLOCK_MONOTONIC);
    if (!before.wall_ns)
        return;
    Stretch stretch = {.cpu_ns = cpu_ns - before.cpu_ns, .wall_ns = now->wall_ns - before.wall_ns};
    struct rusage usage;
    if (lockstep_left_core(stretch, tick_ns) &&
        system_call(SYS_getrusage, RUSAGE_THREAD, &usage) == 0) {
        now->sleeps = usage.ru_nvcsw;
        now->preemptions = usage.ru_nivcsw;
        stretch.sleeps = now->sleeps - before.sleeps;
        stretch.preemptions = now->preemptions - before.preemptions;
    }
    lockstep_observe(&sampler->lockstep, stretch, tick_ns);
}

/* While the tick is in doubt, a perf event samples user code, and the timer only the kernel. */
static void avoid_lockstep(Sampler *sampler, uint64_t cpu_ns)
{
    observe_stretch(sampler, cpu_ns);
    if (!sampler->lockstep.is_likely) {
        sampler->signalled -= sampler->clock.seen;
        perf_source_close(&sampler->clock);
        return;
    }
    if (!sampler->clock.ring && !sampler->was_refused && sampler->timer >= 0) {
        /* Slices are whole ticks, so this period meets each part of one in turn. */
        if (system_limit(RLIMIT_SIGPENDING) >= AMPLE_SIGNALS)
            sampler->clock = perf_source_open_unasked(timer_period_ns - tick_ns * 382 / 10000);
        sampler->was_refused = !sampler->clock.ring;
        sampler->kernel_ns = 0;
        ticked_in_kernel(sampler);
    }
    if (sampler->was_refused && lockstep_matters(&sampler->lockstep))
        agent_report(TROUBLE_LOCKSTEP);
}

static bool was_long(const Sampler *sampler)
{
    return sampler->last_cpu_ns && system_clock_ns(CLOCK_THREAD_CPUTIME_ID) - sampler->last_cpu_ns >
                                       MOST_PERIODS_WAITING * timer_period_ns;
}

/* A sample that takes a whole period is followed by the next at once, and the program starves. */
static void rest_if_costly(Sampler *sampler, uint64_t start_ns)
{
    uint64_t end_ns = sampler->last_cpu_ns > start_ns ? sampler->last_cpu_ns
                                                      : system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t period = sampler->clock.ring ? sampler->clock.period : timer_period_ns;
    sampler->to_skip += 2 * (end_ns - start_ns) / period;
}

static void count_stack(AgentThread *thread, const ucontext_t *context, bool is_tick)
{
    Sampler *sampler = &thread->sampler;
    context = machine_running_context(context);
    if (thread->suspicion)
        crashes_check_suspicion(context);
    capture_interrupted(&thread->for_samples, thread->bounds, context);
    Stack *stack = &thread->for_samples.stack;
    /* The program blocked our signal behind our back: this is not where the time went. */
    if (arch_just_changed_mask(context) && was_long(sampler)) {
        agent_report(TROUBLE_SIGNAL_BLOCKED);
        stack->frames[0] = FRAME_UNKNOWN;
        stack->frames[1] = FRAME_CUT;
        stack->length = 2;
    }
    sampler->to_skip = stack->walked / FRAMES_PER_SKIP;

    count(METRIC_EVENT, stack->frames, stack->length, perf_source_take(&sampler->event));
    uint64_t overflows = perf_source_take(&sampler->clock);
    if (overflows || (is_tick && has_both_clocks(sampler)))
        count_perf_clock(sampler, stack, overflows, is_tick && has_both_clocks(sampler));
    else if (is_tick)
        count_tick(sampler, stack);
    if (sampler->samples++ % SAMPLES_PER_NAME == 0)
        threads_note_name();
}

void sampler_take(const siginfo_t *info, const ucontext_t *context)
{
    AgentThread *thread = this_thread.thread;
    if (!thread || !this_thread.record || !agent_is_active())
        return;
    Sampler *sampler = &thread->sampler;
    bool is_timers = info->si_code == SI_TIMER, has_news = has_overflowed(sampler);
    bool is_tick = is_timers && (!has_both_clocks(sampler) || ticked_in_kernel(sampler));
    if (!is_timers && !has_news)
        return;
    if (sampler->to_skip) {
        sampler->to_skip--;
        return;
    }
    /* Reading the CPU clock ends a slice that is due, so slices would fall in step with the event.
     */
    if (!is_timers && has_both_clocks(sampler)) {
        count_stack(thread, context, false);
        return;
    }
    uint64_t start_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (is_tick || has_news) {
        count_stack(thread, context, is_tick);
        rest_if_costly(sampler, start_ns);
    }
    if (!is_tick && has_both_clocks(sampler))
        count_kernel_periods(sampler, NULL);
    if (is_timers && settings.avoids_lockstep)
        avoid_lockstep(sampler, start_ns);
}
