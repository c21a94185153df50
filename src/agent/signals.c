#include "agent/signals.h"

#include "agent/agent.h"
#include "agent/masks.h"
#include "agent/next.h"
#include "agent/sampler.h"
#include "agent/system.h"

#include <errno.h>

static bool taken_over;
static _Atomic bool small_stacks;

/* The program's action for our signal. A change fills the spare slot and then switches over. */
static struct sigaction actions[2];
static _Atomic unsigned current_action;

/* For each signal, the bits that we flipped in its sa_mask. */
static _Atomic uint64_t mask_changes[NSIG];

static bool is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void on_signal(int signal, siginfo_t *info, void *context);

static void install_handler(void)
{
    const struct sigaction *theirs = &actions[current_action];
    bool interrupts = is_handler(theirs) && !(theirs->sa_flags & SA_RESTART);
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | (interrupts ? 0 : SA_RESTART)};
    /* Not sigfillset, which leaves out the signal that cancels threads. */
    memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
    next.sigaction(SAMPLE_SIGNAL, &ours, NULL);
}

static void set_program_action(const struct sigaction *action)
{
    unsigned spare = !current_action;
    actions[spare] = *action;
    current_action = spare;
    install_handler();
}

static void deliver(siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = actions[current_action];
    if (!is_handler(&action))
        return;
    if (action.sa_flags & SA_RESETHAND)
        set_program_action(&(struct sigaction){.sa_handler = SIG_DFL});
    uint64_t added = masks_to_bits(&action.sa_mask);
    if (!(action.sa_flags & SA_NODEFER))
        added |= SIGNAL_BIT(SAMPLE_SIGNAL);
    /* Really blocked here, or a second one would be held for good. */
    system_mask_signals(SIG_SETMASK, masks_to_bits(&context->uc_sigmask) | masks_to_real(added) |
                                         (added & SIGNAL_BIT(SAMPLE_SIGNAL)));
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(SAMPLE_SIGNAL, info, context);
    else
        action.sa_handler(SAMPLE_SIGNAL);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    int saved_errno = errno;
    bool handled = true;
    if (sampler_sent(info))
        sampler_take(info, context);
    else
        handled = masks_hold_if_blocked(info, context);
    errno = saved_errno;
    if (!handled)
        deliver(info, context);
}

void signals_take_over(void)
{
    next.sigaction(SAMPLE_SIGNAL, NULL, &actions[current_action]);
    install_handler();
    taken_over = true;
    masks_take_over();
}

bool signals_are_taken_over(void)
{
    return taken_over;
}

/* A child of vfork has handlers of its own, and must not change its parent's through our memory. */
static bool in_vfork_child(void)
{
    return agent_is_active() && !agent_in_own_process();
}

void signals_hand_over(void)
{
    /* A child of vfork may have set an action of its own. */
    struct sigaction real;
    if (taken_over && actions[current_action].sa_handler == SIG_IGN &&
        next.sigaction(SAMPLE_SIGNAL, NULL, &real) == 0 && real.sa_sigaction == on_signal)
        next.sigaction(SAMPLE_SIGNAL, &actions[current_action], NULL);
}

void signals_take_back(void)
{
    if (taken_over && actions[current_action].sa_handler == SIG_IGN)
        install_handler();
}

static void remember_mask_changes(int signal, uint64_t changes)
{
    if (changes != mask_changes[signal] && !in_vfork_child())
        mask_changes[signal] = changes;
}

/* Handlers are sampled like any other code, whatever their sa_mask says. */
static int change_other_action(int signal, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction adjusted;
    uint64_t changes = 0;
    if (action) {
        uint64_t mask = masks_to_bits(&action->sa_mask), real = masks_to_real(mask);
        if (small_stacks && action->sa_flags & SA_ONSTACK)
            real |= SIGNAL_BIT(SAMPLE_SIGNAL);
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
    if (!taken_over)
        return next.sigaction(signal, action, old);
    if (signal != SAMPLE_SIGNAL)
        return change_other_action(signal, action, old);
    struct sigaction before = actions[current_action];
    if (action && in_vfork_child())
        next.sigaction(signal, action, NULL);
    else if (action)
        set_program_action(action);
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
        if (signal != SAMPLE_SIGNAL && change_other_action(signal, NULL, &action) == 0 &&
            is_handler(&action) && action.sa_flags & SA_ONSTACK)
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
    if (taken_over && signal == SAMPLE_SIGNAL && handler != SIG_ERR) {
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
