/*
 * The functions by which a program sets and reads a signal's action and stack, or jumps out of a
 * handler. Each call really happens, so its result and its errors are those of libc and the kernel;
 * our handler then steps back in.
 */
#include "agent/core/machine.h"
#include "agent/linking/next.h"
#include "agent/signals/actions.h"
#include "agent/signals/signals.h"

static void expect_action(int signal)
{
    if (signal == EARLY_SAMPLE_SIGNAL)
        sample_signal_move();
}

static int change_action(int signal, const struct sigaction *action, struct sigaction *old,
                         __typeof__(sigaction) *setter)
{
    if (action)
        expect_action(signal);
    int result = setter(signal, action, old);
    if (result != 0 || signal < 1 || signal >= NSIG)
        return result;
    if (old)
        signals_disguise(signal, old);
    if (action)
        signals_adopt(signal);
    return 0;
}

EXPORTED int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    agent_start();
    return change_action(signal, action, old, next.sigaction);
}

EXPORTED int __sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    agent_start();
    return change_action(signal, action, old, next.__sigaction);
}

/* libc's older interfaces call its sigaction directly. `old` is what one of them returned. */
static sighandler_t handler_changed(int signal, sighandler_t old)
{
    if (old == SIG_ERR || signal < 1 || signal >= NSIG)
        return old;
    struct sigaction before = {.sa_handler = old};
    signals_disguise(signal, &before);
    signals_adopt(signal);
    return before.sa_handler;
}

#define DEFINE_SIGNAL(name, libc_function)                                   \
    EXPORTED sighandler_t name(int number, sighandler_t handler)             \
    {                                                                        \
        agent_start();                                                       \
        expect_action(number);                                               \
        return handler_changed(number, next.libc_function(number, handler)); \
    }

sighandler_t bsd_signal(int number, sighandler_t handler);

DEFINE_SIGNAL(signal, signal)
DEFINE_SIGNAL(bsd_signal, ssignal)
DEFINE_SIGNAL(ssignal, ssignal)
DEFINE_SIGNAL(sysv_signal, sysv_signal)
DEFINE_SIGNAL(__sysv_signal, sysv_signal)

EXPORTED int sigignore(int signal)
{
    return __sigaction(signal, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

/* Not through libc's, which would let a pending signal in before our handler is back. */
EXPORTED sighandler_t sigset(int signal, sighandler_t handler)
{
    bool holds = handler == SIG_HOLD;
    struct sigaction action = {.sa_handler = handler}, old;
    sigset_t only, before;
    sigemptyset(&only);
    if (sigaddset(&only, signal) != 0 || __sigaction(signal, holds ? NULL : &action, &old) != 0 ||
        sigprocmask(holds ? SIG_BLOCK : SIG_UNBLOCK, &only, &before) != 0)
        return SIG_ERR;
    return sigismember(&before, signal) ? SIG_HOLD : old.sa_handler;
}

/*
 * libc refuses to touch SAMPLE_SIGNAL, so launchers that reset every signal go round it. The
 * default action would kill them at the next sample.
 */
long signals_change_raw(int signal, const KernelAction *action, KernelAction *old, size_t mask_size)
{
    if (action)
        expect_action(signal);
    KernelAction kept;
    bool is_kept = signal == SAMPLE_SIGNAL && actions_are_ours(signal) &&
                   mask_size == sizeof kept.mask &&
                   system_read_argument(action, &kept, sizeof kept);
    long result = next.syscall(SYS_rt_sigaction, signal, is_kept ? NULL : action, old, mask_size);
    if (result == 0 && old) {
        struct sigaction before = system_action_from_kernel(old);
        signals_disguise(signal, &before);
        *old = system_action_to_kernel(&before);
    }
    if (is_kept) {
        struct sigaction wanted = system_action_from_kernel(&kept);
        actions_set(signal, &wanted);
    } else if (result == 0 && action) {
        signals_adopt(signal);
    }
    return result;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    agent_start();
    return altstack_change(stack, old);
}

/* A jump may keep the handler's mask, or restore the old one while it is still on the stack. */
static void before_jump(const jmp_buf target)
{
    if (!LIKELY(next.longjmp))
        next_resolve();
    sample_signal_before_jump();
    if (this_thread.open_frame && machine_jump_sp(target) > this_thread.open_frame)
        this_thread.leave_frame();
}

/* Not declared as never returning, or there would be no tail call. */
typedef void Jump(jmp_buf target, int value);

#define DEFINE_JUMP(name)                                \
    Jump hook_##name __asm__(#name);                     \
    EXPORTED void hook_##name(jmp_buf target, int value) \
    {                                                    \
        before_jump(target);                             \
        ((Jump *)next.name)(target, value);              \
    }

DEFINE_JUMP(longjmp)
DEFINE_JUMP(_longjmp)
DEFINE_JUMP(siglongjmp)
DEFINE_JUMP(__longjmp_chk)
