#include "agent/masks.h"

#include "agent/checker.h"
#include "agent/next.h"
#include "agent/signals.h"
#include "agent/system.h"
#include "agent/threads.h"

#include <errno.h>

#define OUR_BIT SIGNAL_BIT(SAMPLE_SIGNAL)
#define STAND_IN_BIT SIGNAL_BIT(STAND_IN_SIGNAL)
#define BOTH_BITS (OUR_BIT | STAND_IN_BIT)

uint64_t masks_to_real(uint64_t mask)
{
    return (mask & ~BOTH_BITS) | (mask & OUR_BIT ? STAND_IN_BIT : 0);
}

static uint64_t to_program(uint64_t real)
{
    bool blocks_ours = real & STAND_IN_BIT;
    return (real & ~BOTH_BITS) | (blocks_ours ? OUR_BIT : 0) |
           (blocks_ours != this_thread.stand_in_differs ? STAND_IN_BIT : 0);
}

static void remember_stand_in(uint64_t mask)
{
    this_thread.stand_in_differs = !(mask & OUR_BIT) != !(mask & STAND_IN_BIT);
}

static uint64_t real_mask(void)
{
    return system_mask_signals(SIG_BLOCK, 0);
}

static void set_program_mask(uint64_t mask)
{
    remember_stand_in(mask);
    system_mask_signals(SIG_SETMASK,
                        masks_to_real(mask) | (this_thread.holds_our_signal ? OUR_BIT : 0));
}

void masks_hand_over(void)
{
    if (signals_carry_samples())
        system_mask_signals(SIG_SETMASK, to_program(real_mask()));
}

void masks_take_over(void)
{
    if (signals_carry_samples())
        set_program_mask(real_mask());
}

void masks_begin_thread(void)
{
    if (real_mask() & OUR_BIT)
        masks_take_over();
}

void masks_shield(void)
{
    if (signals_carry_samples())
        system_mask_signals(SIG_BLOCK, OUR_BIT);
}

void masks_unshield(void)
{
    if (!signals_carry_samples() || this_thread.holds_our_signal)
        return;
    this_thread.lifting_shield = true;
    system_mask_signals(SIG_UNBLOCK, OUR_BIT);
    this_thread.lifting_shield = false;
}

static void send_again(siginfo_t *info)
{
    pid_t pid = system_pid();
    if (info->si_code == SI_TKILL)
        system_call(SYS_rt_tgsigqueueinfo, pid, system_call(SYS_gettid), SAMPLE_SIGNAL, info);
    else if (system_call(SYS_rt_sigqueueinfo, pid, SAMPLE_SIGNAL, info) != 0)
        system_call(SYS_kill, pid, SAMPLE_SIGNAL); /* only the main thread may give the details */
}

/* Returns whether one of the program's was pending behind them, which is then in `info`. */
static bool discard_pending_samples(siginfo_t *info)
{
    const uint64_t ours = OUR_BIT;
    while (system_call(SYS_rt_sigtimedwait, &ours, info, &(struct timespec){0}, sizeof ours) > 0)
        if (!sampler_sent(info))
            return true;
    return false;
}

/*
 * So that no signal of ours is pending: the program would find it, and lose its own, which the
 * kernel merges with it. `arrived` is one of the program's to make pending again, or NULL.
 */
static void pause_sampling(siginfo_t *arrived)
{
    siginfo_t later;
    bool has_later = false;
    if (!this_thread.holds_our_signal && this_thread.thread && agent_in_own_process()) {
        sampler_end_thread(&this_thread.thread->sampler);
        has_later = discard_pending_samples(&later);
    }
    this_thread.holds_our_signal = true;
    if (arrived)
        send_again(arrived);
    if (has_later)
        send_again(&later);
}

/* If the program's signal is still pending and blocked, it arrives and is held again. */
static void resume_sampling(void)
{
    if (!this_thread.holds_our_signal)
        return;
    int saved_errno = errno;
    this_thread.holds_our_signal = false;
    if (this_thread.thread && agent_in_own_process()) {
        sampler_end_thread(&this_thread.thread->sampler);
        sampler_begin_thread(&this_thread.thread->sampler);
    }
    masks_unshield();
    errno = saved_errno;
}

bool masks_hold_if_blocked(siginfo_t *info, ucontext_t *context)
{
    /* If it is really blocked and came anyway, a call such as ppoll has opened the mask. */
    if ((masks_to_bits(&context->uc_sigmask) & BOTH_BITS) != STAND_IN_BIT)
        return false;
    if (agent_is_active())
        agent_report(TROUBLE_SIGNAL_HELD);
    sigaddset(&context->uc_sigmask, SAMPLE_SIGNAL);
    pause_sampling(info);
    return true;
}

static int change_mask(int how, const sigset_t *set, sigset_t *old)
{
    agent_start();
    if (!signals_carry_samples())
        return next.pthread_sigmask(how, set, old);
    uint64_t listed = set ? masks_to_bits(set) & BOTH_BITS : 0;
    sigset_t adjusted, before;
    if (set) {
        adjusted = *set;
        masks_from_bits(&adjusted, masks_to_real(masks_to_bits(set)) |
                                       (how == SIG_UNBLOCK ? listed & OUR_BIT : 0));
    }
    int error = next.pthread_sigmask(how, set ? &adjusted : NULL, &before);
    if (error)
        return error;
    uint64_t mask = to_program(masks_to_bits(&before));
    if (old)
        masks_from_bits(old, mask);
    if (set) {
        mask = how == SIG_SETMASK ? listed : how == SIG_BLOCK ? mask | listed : mask & ~listed;
        remember_stand_in(mask);
        resume_sampling();
    }
    return 0;
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(how, set, old);
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int error = change_mask(how, set, old);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

EXPORTED int sigsuspend(const sigset_t *set)
{
    agent_start();
    if (!signals_carry_samples() || sigismember(set, SAMPLE_SIGNAL) ||
        !(real_mask() & STAND_IN_BIT))
        return next.sigsuspend(set);
    /* Really blocked around the call, so that the program's own signal is delivered inside it. */
    int saved_errno = errno;
    masks_shield();
    pause_sampling(NULL);
    errno = saved_errno;
    int result = next.sigsuspend(set);
    resume_sampling();
    return result;
}

static int wait_for_signal(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    agent_start();
    siginfo_t own_info;
    if (!info)
        info = &own_info;
    /* Unless it is really blocked, the program's own would run our handler instead of coming here.
     */
    bool wants_ours = signals_carry_samples() && sigismember(set, SAMPLE_SIGNAL);
    if (wants_ours)
        masks_shield();
    int signal;
    do
        signal = next.sigtimedwait(set, info, timeout);
    while (wants_ours && signal == SAMPLE_SIGNAL &&
           (sampler_sent(info) || checker_takes_signal(info, NULL)));
    if (wants_ours) {
        masks_unshield();
        resume_sampling();
    }
    return signal;
}

EXPORTED int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    return wait_for_signal(set, info, timeout);
}

EXPORTED int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return wait_for_signal(set, info, NULL);
}

EXPORTED int sigwait(const sigset_t *set, int *signal)
{
    int result = TEMP_FAILURE_RETRY(wait_for_signal(set, NULL, NULL));
    if (result < 0)
        return errno;
    *signal = result;
    return 0;
}
