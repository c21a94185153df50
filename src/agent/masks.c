#include "agent/masks.h"

#include "agent/next.h"
#include "agent/signals.h"
#include "agent/system.h"
#include "agent/threads.h"

#include <errno.h>
#include <sys/syscall.h>

#define OUR_BIT SIGNAL_BIT(SAMPLE_SIGNAL)

void masks_begin_thread(bool inherits_blocked_signal)
{
    if (!signals_are_taken_over())
        return;
    this_thread.blocks_our_signal =
        inherits_blocked_signal || system_mask_signals(SIG_BLOCK, 0) & OUR_BIT;
    masks_unshield();
}

void masks_shield(void)
{
    if (signals_are_taken_over())
        system_mask_signals(SIG_BLOCK, OUR_BIT);
}

void masks_unshield(void)
{
    if (signals_are_taken_over() && !this_thread.holds_our_signal)
        system_mask_signals(SIG_UNBLOCK, OUR_BIT);
}

/* So that no signal of ours becomes pending, for the program to find. */
static void pause_sampling(void)
{
    if (!this_thread.holds_our_signal && this_thread.thread && agent_in_own_process())
        sampler_end_thread(&this_thread.thread->sampler);
    this_thread.holds_our_signal = true;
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

static void send_again(siginfo_t *info)
{
    pid_t pid = getpid();
    if (info->si_code == SI_TKILL)
        syscall(SYS_rt_tgsigqueueinfo, pid, syscall(SYS_gettid), SAMPLE_SIGNAL, info);
    else if (syscall(SYS_rt_sigqueueinfo, pid, SAMPLE_SIGNAL, info) != 0)
        kill(pid, SAMPLE_SIGNAL); /* only the main thread may repeat the sender's details */
}

bool masks_hold_if_blocked(siginfo_t *info, ucontext_t *context)
{
    /* If it is really blocked and came anyway, a call such as ppoll has opened the mask. */
    if (!this_thread.blocks_our_signal || sigismember(&context->uc_sigmask, SAMPLE_SIGNAL))
        return false;
    if (agent_is_active())
        agent_report(TROUBLE_SIGNAL_HELD);
    pause_sampling();
    sigaddset(&context->uc_sigmask, SAMPLE_SIGNAL);
    send_again(info);
    return true;
}

void masks_hand_over(void)
{
    if (this_thread.blocks_our_signal)
        masks_shield();
}

void masks_take_back(void)
{
    if (this_thread.blocks_our_signal)
        masks_unshield();
}

static int change_mask(int how, const sigset_t *set, sigset_t *old)
{
    agent_start();
    if (!signals_are_taken_over())
        return next.pthread_sigmask(how, set, old);
    bool was_blocked = this_thread.blocks_our_signal, blocked = was_blocked;
    sigset_t adjusted;
    if (set) {
        adjusted = *set;
        bool listed = sigismember(set, SAMPLE_SIGNAL);
        if (how == SIG_SETMASK || (listed && (how == SIG_BLOCK || how == SIG_UNBLOCK)))
            blocked = listed && how != SIG_UNBLOCK;
        if (how != SIG_UNBLOCK)
            sigdelset(&adjusted, SAMPLE_SIGNAL);
        /* Before the real change, which may deliver a held signal. */
        this_thread.blocks_our_signal = blocked;
        resume_sampling();
        if (how != SIG_UNBLOCK && this_thread.holds_our_signal)
            sigaddset(&adjusted, SAMPLE_SIGNAL);
    }
    int error = next.pthread_sigmask(how, set ? &adjusted : NULL, old);
    if (!error && old && was_blocked)
        sigaddset(old, SAMPLE_SIGNAL);
    return error;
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
    if (!this_thread.blocks_our_signal || sigismember(set, SAMPLE_SIGNAL))
        return next.sigsuspend(set);
    /* Really blocked around the call, so that the program's own signal is delivered inside it. */
    int saved_errno = errno;
    pause_sampling();
    masks_shield();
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
    bool wants_ours = signals_are_taken_over() && sigismember(set, SAMPLE_SIGNAL);
    if (wants_ours)
        masks_hand_over();
    int signal;
    do
        signal = next.sigtimedwait(set, info, timeout);
    while (wants_ours && signal == SAMPLE_SIGNAL && sampler_sent(info));
    if (wants_ours) {
        masks_take_back();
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
