/* The agent's use of signals, which look to the program as they do without it. */
#pragma once

#include "agent/core/filters.h"
#include "agent/core/threads.h"

#pragma GCC visibility push(hidden)

/* Takes over the signals of a crash. False if no signal can be. Not safe in a signal handler. */
bool faults_start(void);

/*
 * After an action was set in the kernel: keeps it as the program's, and puts ours in its place
 * where we need one, or lets samples through its mask. Keeps errno.
 */
void signals_adopt(int signal);

/* Turns an action that the kernel reported into the one that the program set. */
void signals_disguise(int signal, struct sigaction *action);

/* The program's call of syscall for rt_sigaction. */
long signals_change_raw(int signal, const KernelAction *action, KernelAction *old,
                        size_t mask_size);

/* From our handler, which has all signals blocked: runs the program's, with the mask it chose. */
void signals_deliver(int signal, siginfo_t *info, ucontext_t *context);

/* From now on no sample interrupts an SA_ONSTACK handler: its stack has no room for two. */
void signals_spare_small_stacks(void);

/*
 * sample_signal.c: which signal brings samples. An image begins with EARLY_SAMPLE_SIGNAL, which
 * cannot kill. It moves for good to SAMPLE_SIGNAL, which libc lets no program use, before the
 * program blocks or handles the early one, or starts a thread. So only the first thread ever has to
 * move, and masks need no disguise. All of these keep errno.
 */

#define SAMPLE_BIT SIGNAL_BIT(SAMPLE_SIGNAL)
#define EARLY_SAMPLE_BIT SIGNAL_BIT(EARLY_SAMPLE_SIGNAL)

/* In a new image, if anything is to be sampled or checked. */
void sample_signal_start(void);
void sample_signal_begin_thread(void);

/* For a new timer or event. 0 if no signal has our handler. */
int sample_signal(void);

/* Whether sample_signal_move has anything left to do. */
bool sample_signal_may_move(void);
void sample_signal_move(void);

/*
 * Since 2.34, glibc sets its handler of SAMPLE_SIGNAL just before it starts a second thread, which
 * may be one of its own that we never see. The calloc for that thread's TLS is our cue.
 */
extern _Atomic bool sample_signal_awaits_libc;
void sample_signal_follow_libc(void);

static inline void sample_signal_notice_threads(void)
{
    if (!LIKELY(agent_is_single_threaded() || !sample_signal_awaits_libc))
        sample_signal_follow_libc();
}

/* A handler on a small stack has the signal blocked, and until that ends a setuid waits for it. */
void sample_signal_before_jump(void);

/*
 * Around an exec in this process; a spawned child needs neither. The new image gets no signal that
 * could kill it, and inherits what it would without us.
 */
void sample_signal_before_exec(void);
void sample_signal_after_failed_exec(void);

/* Samples end for good with a seccomp filter that forbids what they need. */
void sample_signal_before_filter(const Filter *filter, bool is_for_all_threads);
void sample_signal_after_filter(const Filter *filter, bool is_installed);

/* waits.c: a sample does not change how a system call ends. */

/* Whether the call fails with EINTR even if the handler has SA_RESTART. */
bool waits_end_at_any_handler(long number);

/* For each action that the program sets. */
void waits_note_action(const struct sigaction *action);

/* Last thing in the handler of a signal that the program would not get alone. */
void waits_mend(ucontext_t *context);

/*
 * altstack.c: each thread handles signals on a stack of ours, until the program gives it one as
 * good.
 */

/* What a sample needs of it, besides the kernel's frame. */
#define HANDLER_NEEDS 3072

/* For the calling thread. */
void altstack_install(AgentThread *thread);
void altstack_remove(const AgentThread *thread);

/* As sigaltstack would be without us. */
int altstack_change(const stack_t *stack, stack_t *old);

/* Whether the calling thread, whose real alternate stack is `stack`, would have one without us. */
bool altstack_is_the_programs(const stack_t *stack);

static inline bool altstack_holds(const stack_t *stack, uintptr_t address)
{
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

/*
 * masks.c: a thread's real mask is the program's own. The hooks here only get the samples out of
 * the way of a call that would block or take their signal. All of these keep errno.
 */

/* Before the program's call of sigprocmask. `set` may be NULL or unreadable, here and below. */
void masks_expect_change(int how, const sigset_t *set);

/* For a set that the program waits for: the set itself, or a copy in `spare` that lacks our bit. */
const sigset_t *masks_without_samples(const sigset_t *set, sigset_t *spare);

/* The program's call of sigpending, with the size of its set. */
int masks_read_pending(sigset_t *set, size_t size);

#pragma GCC visibility pop
