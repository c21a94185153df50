#include "agent/signals.h"

#include "agent/agent.h"
#include "agent/checker.h"
#include "agent/faults.h"
#include "agent/masks.h"
#include "agent/next.h"
#include "agent/sampler.h"
#include "agent/system.h"

#include <errno.h>

#define STANDARD_SIGNALS 32

static uint64_t our_signals;
static _Atomic bool small_stacks;

/* The program's action for each of our signals. A change fills the spare slot, then switches over.
 */
static struct {
    struct sigaction slots[2];
    _Atomic unsigned current;
} actions[STANDARD_SIGNALS];

/* For each other signal, the bits that we flipped in its sa_mask. */
static _Atomic uint64_t mask_changes[NSIG];

static bool is_ours(int signal)
{
    return 0 < signal && signal < STANDARD_SIGNALS && our_signals & SIGNAL_BIT(signal);
}

static const struct sigaction *program_action(int signal)
{
    return &actions[signal].slots[actions[signal].current];
}

static bool is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* A child of vfork has handlers of its own, and must not change its parent's through our memory. */
static bool in_vfork_child(void)
{
    return agent_is_active() && !agent_in_own_process();
}

static void on_sample_signal(int signal, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    bool handled = true;
    if (sampler_sent(info))
        sampler_take(info, context);
    else if (!checker_takes_signal(info, context))
        handled = masks_hold_if_blocked(info, context);
    errno = saved_errno;
    if (!handled)
        signals_deliver(signal, info, context);
}

static void install(int signal, const struct sigaction *action)
{
    if (is_handler(action))
        next.sigaction(signal, action, NULL);
    else
        system_signal_disposition(signal, action);
}

static void install_handler(int signal)
{
    const struct sigaction *theirs = program_action(signal);
    bool interrupts = is_handler(theirs) && !(theirs->sa_flags & SA_RESTART);
    struct sigaction ours = {.sa_sigaction =
                                 signal == SAMPLE_SIGNAL ? on_sample_signal : faults_handle,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | (interrupts ? 0 : SA_RESTART)};
    /* Not sigfillset, which leaves out the signal that cancels threads. */
    memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
    bool is_left_alone = signal != SAMPLE_SIGNAL && theirs->sa_handler == SIG_IGN;
    install(signal, is_left_alone ? theirs : &ours);
}

static void set_program_action(int signal, const struct sigaction *action)
{
    if (in_vfork_child()) {
        install(signal, action);
        return;
    }
    unsigned spare = !actions[signal].current;
    actions[signal].slots[spare] = *action;
    actions[signal].current = spare;
    install_handler(signal);
}

/* A raw system call, or a child of vfork, may have replaced our handler. */
static bool is_our_handler(const struct sigaction *real)
{
    return real->sa_sigaction == on_sample_signal || real->sa_sigaction == faults_handle;
}

/* Handlers are sampled like any other code, whatever their sa_mask says. */
static uint64_t real_handler_mask(uint64_t mask, int flags)
{
    if (!signals_carry_samples())
        return mask;
    return masks_to_real(mask) |
           (small_stacks && flags & SA_ONSTACK ? SIGNAL_BIT(SAMPLE_SIGNAL) : 0);
}

bool signals_are_handled(int signal, int *flags)
{
    const struct sigaction *action = program_action(signal);
    *flags = action->sa_flags;
    return is_handler(action);
}

void signals_deliver(int signal, siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = *program_action(signal);
    if (!is_handler(&action))
        return;
    if (action.sa_flags & SA_RESETHAND) {
        struct sigaction reset = action;
        reset.sa_handler = SIG_DFL;
        set_program_action(signal, &reset);
    }
    uint64_t added = masks_to_bits(&action.sa_mask);
    if (!(action.sa_flags & SA_NODEFER))
        added |= SIGNAL_BIT(signal);
    /* The signal itself is really blocked, or a second SAMPLE_SIGNAL would be held for good. */
    system_mask_signals(SIG_SETMASK, masks_to_bits(&context->uc_sigmask) |
                                         real_handler_mask(added, action.sa_flags) |
                                         (added & SIGNAL_BIT(signal)));
    /* The kernel passes all three whatever the flags say, and old handlers count on that. */
    action.sa_sigaction(signal, info, context);
}

void signals_take_over(bool for_samples_too)
{
    our_signals = FAULT_SIGNALS | (for_samples_too ? SIGNAL_BIT(SAMPLE_SIGNAL) : 0);
    for (int signal = 1; signal < STANDARD_SIGNALS; signal++)
        if (is_ours(signal) && system_signal_action(signal, &actions[signal].slots[0]))
            install_handler(signal);
    masks_take_over();
}

bool signals_carry_samples(void)
{
    return is_ours(SAMPLE_SIGNAL);
}

static bool program_ignores_our_signal(void)
{
    return signals_carry_samples() && program_action(SAMPLE_SIGNAL)->sa_handler == SIG_IGN;
}

void signals_hand_over(void)
{
    struct sigaction real;
    if (program_ignores_our_signal() && system_signal_action(SAMPLE_SIGNAL, &real) &&
        is_our_handler(&real))
        install(SAMPLE_SIGNAL, program_action(SAMPLE_SIGNAL));
}

void signals_take_back(void)
{
    if (program_ignores_our_signal())
        install_handler(SAMPLE_SIGNAL);
}

static void remember_mask_changes(int signal, uint64_t changes)
{
    if (changes != mask_changes[signal] && !in_vfork_child())
        mask_changes[signal] = changes;
}

static int change_other_action(int signal, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction adjusted;
    uint64_t changes = 0;
    if (action) {
        uint64_t mask = masks_to_bits(&action->sa_mask),
                 real = real_handler_mask(mask, action->sa_flags);
        adjusted = *action;
        masks_from_bits(&adjusted.sa_mask, real);
        changes = mask ^ real;
    }
    if (next.sigaction(signal, action ? &adjusted : NULL, old) != 0)
        return -1;
    if (old)
        masks_from_bits(&old->sa_mask, masks_to_bits(&old->sa_mask) ^ mask_changes[signal]);
    if (action)
        remember_mask_changes(signal, changes);
    return 0;
}

static int change_action(int signal, const struct sigaction *action, struct sigaction *old)
{
    agent_start();
    if (!is_ours(signal))
        return change_other_action(signal, action, old);
    struct sigaction before;
    /* Through libc, so that a trace shows one call for the program's one. */
    if (next.sigaction(signal, NULL, &before) == 0 && is_our_handler(&before))
        before = *program_action(signal);
    if (action)
        set_program_action(signal, action);
    if (old)
        *old = before;
    return 0;
}

void signals_spare_small_stacks(void)
{
    if (atomic_exchange(&small_stacks, true))
        return;
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (!is_ours(signal) && system_signal_action(signal, &action) && is_handler(&action) &&
            action.sa_flags & SA_ONSTACK && change_other_action(signal, NULL, &action) == 0)
            change_other_action(signal, &action, NULL);
    }
}

EXPORTED int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    return change_action(signal, action, old);
}

/* libc's older interfaces call its sigaction directly. */
static sighandler_t change_handler(int signal, sighandler_t handler, int flags,
                                   sighandler_t (*libc_function)(int, sighandler_t))
{
    if (is_ours(signal) && handler != SIG_ERR) {
        struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
        if (!(flags & SA_NODEFER))
            sigaddset(&action.sa_mask, signal);
        change_action(signal, &action, &old);
        return old.sa_handler;
    }
    sighandler_t old = libc_function(signal, handler);
    if (old != SIG_ERR)
        remember_mask_changes(signal, 0);
    return old;
}

EXPORTED sighandler_t signal(int signal, sighandler_t handler)
{
    agent_start();
    return change_handler(signal, handler, SA_RESTART, next.signal);
}

EXPORTED sighandler_t __sysv_signal(int signal, sighandler_t handler)
{
    agent_start();
    return change_handler(signal, handler, (int)(SA_RESETHAND | SA_NODEFER), next.sysv_signal);
}

EXPORTED sighandler_t sysv_signal(int signal, sighandler_t handler)
{
    return __sysv_signal(signal, handler);
}

sighandler_t bsd_signal(int number, sighandler_t handler);
EXPORTED sighandler_t bsd_signal(int number, sighandler_t handler)
{
    return signal(number, handler);
}
