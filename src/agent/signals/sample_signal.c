/* Chooses the signal that brings samples, handles it, and lets it into the program's handlers. */
#include "agent/core/arena.h"
#include "agent/core/machine.h"
#include "agent/cpu/sampler.h"
#include "agent/signals/actions.h"
#include "agent/signals/signals.h"

#include <errno.h>
#include <pthread.h>

_Atomic bool sample_signal_awaits_libc;

static _Atomic bool may_move;
static const ThreadState *first_thread;
/* SAMPLE_SIGNAL, as the image began. */
static bool was_blocked;
static _Atomic bool small_stacks;
/* For each signal that is not ours, the bits that we flipped in its sa_mask. */
static _Atomic uint64_t mask_changes[NSIG];
/* Seccomp filters under which no sample can be taken. */
static _Atomic int tight_filters;

int sample_signal(void)
{
    if (tight_filters)
        return 0;
    if (actions_are_ours(SAMPLE_SIGNAL))
        return SAMPLE_SIGNAL;
    return actions_are_ours(EARLY_SAMPLE_SIGNAL) && &this_thread == first_thread
               ? EARLY_SAMPLE_SIGNAL
               : 0;
}

bool sample_signal_may_move(void)
{
    return may_move;
}

/* Returns whether it was blocked. */
static bool set_blocked(bool blocked)
{
    return actions_are_ours(SAMPLE_SIGNAL) &&
           system_mask_signals(blocked ? SIG_BLOCK : SIG_UNBLOCK, SAMPLE_BIT) & SAMPLE_BIT;
}

/* Takes out all that are pending. One that is no sample is left in `other`, to be sent again. */
static void discard_samples(uint64_t signals, siginfo_t *other)
{
    siginfo_t info;
    while (system_call(SYS_rt_sigtimedwait, &signals, &info, &(struct timespec){0},
                       sizeof signals) > 0)
        if (!sampler_sent(&info))
            *other = info;
}

static void give_back_early_signal(void)
{
    siginfo_t theirs = {0};
    sampler_pause();
    discard_samples(EARLY_SAMPLE_BIT, &theirs);
    actions_give_back(EARLY_SAMPLE_SIGNAL);
    if (theirs.si_signo)
        system_signal_self(&theirs);
    sampler_resume(sample_signal());
}

/* Whether the handler that got `context` has too little stack left to take a sample. */
static bool stack_is_full(const ucontext_t *context)
{
    return altstack_holds(&context->uc_stack, (uintptr_t)context) &&
           (uintptr_t)context - (uintptr_t)context->uc_stack.ss_sp < HANDLER_NEEDS;
}

/* Whether the caller runs on a stack of the program's that samples are kept away from. */
static bool runs_on_small_stack(void)
{
    return this_thread.thread && altstack_holds(&this_thread.thread->small_signal_stack,
                                                (uintptr_t)__builtin_frame_address(0));
}

static void on_sample_signal(int signal, siginfo_t *info, void *context)
{
    /* Go without cgo takes the thread pointer for itself, and leaves us no thread-local storage. */
    if (!pthread_self())
        return;
    int saved_errno = errno;
    bool is_sample = sampler_sent(info), is_for_us = is_sample;
    if (!is_sample)
        is_for_us = extension.takes_signal && extension.takes_signal(info, context);
    else if (!stack_is_full(context) && !tight_filters)
        sampler_take(info, context);
    /* Once is enough for someone else's early signal to break into a sleep. */
    if (signal == EARLY_SAMPLE_SIGNAL && (!is_for_us || sample_signal() != signal))
        sample_signal_move();
    if (signal == SAMPLE_SIGNAL && !is_for_us && actions_of_program(signal)->sa_handler == SIG_DFL)
        actions_die(signal, info, context);
    if ((is_sample || signal == EARLY_SAMPLE_SIGNAL) && !stack_is_full(context))
        waits_mend(context);
    errno = saved_errno;
    if (!is_for_us)
        signals_deliver(signal, info, context);
}

/* The kernel sends SIGIO for a perf event whose own signal finds no room under ulimit -i. */
static void on_io_signal(int signal, siginfo_t *info, void *context)
{
    if (info->si_code != SI_KERNEL)
        actions_die(signal, info, context);
    else if (agent_is_active())
        agent_report(TROUBLE_SIGNAL_DENIED);
}

void sample_signal_move(void)
{
    if (!may_move || agent_in_vfork_child())
        return;
    int saved_errno = errno;
    uint64_t mask = system_mask_signals(SIG_BLOCK, ASYNCHRONOUS_SIGNALS);
    if (!actions_are_ours(SAMPLE_SIGNAL) && actions_take(SAMPLE_SIGNAL, on_sample_signal) &&
        sampler_uses_perf())
        actions_take(SIGIO, on_io_signal);
    /* If libc has started another thread unseen, the first one follows at its next sample. */
    if (&this_thread == first_thread && actions_are_ours(EARLY_SAMPLE_SIGNAL))
        give_back_early_signal();
    may_move = actions_are_ours(EARLY_SAMPLE_SIGNAL);
    system_mask_signals(SIG_SETMASK, mask);
    errno = saved_errno;
}

void sample_signal_start(void)
{
    first_thread = &this_thread;
    may_move = true;
    sample_signal_awaits_libc = agent_is_single_threaded();
    uint64_t blocked = system_mask_signals(SIG_BLOCK, 0);
    was_blocked = blocked & SAMPLE_BIT;
    struct sigaction early;
    if (blocked & (SAMPLE_BIT | EARLY_SAMPLE_BIT) ||
        !system_signal_action(EARLY_SAMPLE_SIGNAL, &early) || early.sa_handler != SIG_DFL)
        sample_signal_move();
    else if (sampler_is_wanted())
        actions_take(EARLY_SAMPLE_SIGNAL, on_sample_signal);
}

void sample_signal_begin_thread(void)
{
    if (&this_thread != first_thread) {
        sample_signal_move();
        /* For a program with its own calloc. */
        sample_signal_notice_threads();
    }
    set_blocked(false);
}

void sample_signal_follow_libc(void)
{
    sample_signal_move();
    actions_take_back(SAMPLE_SIGNAL);
    sample_signal_awaits_libc = false;
}

static void discard_queued_samples(void)
{
    siginfo_t libcs = {0};
    discard_samples(SAMPLE_BIT, &libcs);
    if (libcs.si_signo)
        system_signal_self(&libcs);
}

void sample_signal_before_jump(void)
{
    if (!runs_on_small_stack() || !actions_are_ours(SAMPLE_SIGNAL))
        return;
    int saved_errno = errno;
    discard_queued_samples();
    set_blocked(false);
    errno = saved_errno;
}

void sample_signal_before_exec(void)
{
    if (!actions_are_ours(SAMPLE_SIGNAL))
        return;
    int saved_errno = errno;
    this_thread.blocked_before_exec = set_blocked(true);
    sampler_pause();
    discard_queued_samples();
    /* On a small stack it is we who blocked it. */
    set_blocked(was_blocked || (this_thread.blocked_before_exec && !runs_on_small_stack()));
    /* glibc's posix_spawn starts every child with it ignored. */
    actions_show_if_ignored(SAMPLE_SIGNAL);
    errno = saved_errno;
}

void sample_signal_after_failed_exec(void)
{
    if (!actions_are_ours(SAMPLE_SIGNAL))
        return;
    int saved_errno = errno;
    actions_take_back(SAMPLE_SIGNAL);
    set_blocked(this_thread.blocked_before_exec);
    sampler_resume(sample_signal());
    errno = saved_errno;
}

static bool forbids_return(const Filter *filter)
{
    return filter_forbids(filter, SYS_rt_sigreturn, (long[MACHINE_LEAST_WORDS]){0});
}

static bool ends_samples(const Filter *filter)
{
    const long clock[MACHINE_LEAST_WORDS] = {CLOCK_THREAD_CPUTIME_ID};
    return agent_is_active() && sampler_is_wanted() && actions_are_ours(SAMPLE_SIGNAL) &&
           (forbids_return(filter) || filter_forbids(filter, SYS_clock_gettime, clock));
}

/* Our handler has the signal blocked until the kernel has taken its rt_sigreturn. */
static bool may_be_in_handler(int tid)
{
    char path[PROC_PATH_SIZE], status[2048];
    system_read_text(proc_path(path, "/proc/self/task/", tid, "/status"), status, sizeof status);
    return strtoull(text_field(status, "\nSigBlk:\t"), NULL, 16) & SAMPLE_BIT;
}

static void await_samples_under_way(void)
{
    uint64_t deadline_ns = system_clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND;
    for (const AgentThread *each = threads_newest(); each; each = each->older)
        for (unsigned tries = 0; each != this_thread.thread && may_be_in_handler(each->tid) &&
                                 system_clock_ns(CLOCK_MONOTONIC) < deadline_ns;
             tries++)
            system_back_off(tries);
}

void sample_signal_before_filter(const Filter *filter, bool is_for_all_threads)
{
    /* The filter may forbid the move. */
    sample_signal_move();
    if (!ends_samples(filter))
        return;
    tight_filters++;
    sampler_pause();
    /* The timers of the other threads go on. libc cannot use the signal under this filter either.
     */
    if (is_for_all_threads && forbids_return(filter)) {
        system_set_signal_action(SAMPLE_SIGNAL, &(struct sigaction){.sa_handler = SIG_IGN});
        await_samples_under_way();
    }
}

void sample_signal_after_filter(const Filter *filter, bool is_installed)
{
    if (!ends_samples(filter))
        return;
    int saved_errno = errno;
    if (is_installed) {
        agent_report(TROUBLE_SIGNAL_DENIED);
    } else {
        tight_filters--;
        actions_set(SAMPLE_SIGNAL, actions_of_program(SAMPLE_SIGNAL));
        sampler_resume(sample_signal());
    }
    errno = saved_errno;
}

/* Handlers are sampled like any other code, whatever their sa_mask says, if there is room. */
static uint64_t real_handler_mask(uint64_t mask, int flags)
{
    if (mask & EARLY_SAMPLE_BIT)
        sample_signal_move();
    if (!actions_are_ours(SAMPLE_SIGNAL))
        return mask;
    return small_stacks && flags & SA_ONSTACK ? mask | SAMPLE_BIT : mask & ~SAMPLE_BIT;
}

/* `earlier` has the bits of the action's mask that we have flipped already. */
static void adjust_handler_mask(int signal, struct sigaction *action, uint64_t earlier)
{
    uint64_t mask = masks_to_bits(&action->sa_mask),
             real = action_is_handler(action) ? real_handler_mask(mask, action->sa_flags) : mask;
    uint64_t changes = earlier ^ mask ^ real;
    if ((real == mask && changes == mask_changes[signal]) || agent_in_vfork_child())
        return;
    mask_changes[signal] = changes;
    masks_from_bits(&action->sa_mask, real);
    if (real != mask)
        system_set_signal_action(signal, action);
}

void signals_adopt(int signal)
{
    int saved_errno = errno;
    struct sigaction real;
    if (actions_are_ours(signal)) {
        actions_take_back(signal);
        waits_note_action(actions_of_program(signal));
    } else if (first_thread && system_signal_action(signal, &real)) {
        waits_note_action(&real);
        adjust_handler_mask(signal, &real, 0);
    }
    errno = saved_errno;
}

void signals_disguise(int signal, struct sigaction *action)
{
    if (actions_are_ours(signal))
        actions_disguise(signal, action);
    else
        masks_from_bits(&action->sa_mask, masks_to_bits(&action->sa_mask) ^ mask_changes[signal]);
}

void signals_deliver(int signal, siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = *actions_of_program(signal);
    if (!action_is_handler(&action))
        return;
    if (action.sa_flags & SA_RESETHAND) {
        struct sigaction reset = action;
        reset.sa_handler = SIG_DFL;
        actions_set(signal, &reset);
    }
    uint64_t added = real_handler_mask(masks_to_bits(&action.sa_mask), action.sa_flags);
    if (!(action.sa_flags & SA_NODEFER))
        added |= SIGNAL_BIT(signal);
    system_mask_signals(SIG_SETMASK, masks_to_bits(&context->uc_sigmask) | added);
    /* The kernel passes all three whatever the flags say, and old handlers count on that. */
    action.sa_sigaction(signal, info, context);
}

void signals_spare_small_stacks(void)
{
    if (atomic_exchange(&small_stacks, true))
        return;
    sample_signal_move();
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction real;
        if (!actions_are_ours(signal) && system_signal_action(signal, &real))
            adjust_handler_mask(signal, &real, mask_changes[signal]);
    }
}
