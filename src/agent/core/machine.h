/* What the agent does in a different way on each CPU. All of it is safe in a signal handler. */
#pragma once

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#pragma GCC visibility push(hidden)

#define MACHINE_LEAST_WORDS 6

/* Calls a function with `count` arguments of one word each: MACHINE_LEAST_WORDS or more. */
void machine_call(void *function, const uintptr_t *words, size_t count);

/* With MACHINE_LEAST_WORDS arguments. As from the kernel, a failure is a negative errno. */
long machine_system_call(long number, const long *words);

/* The same with no stack pointer, so that the kernel finds the thread on no signal stack. */
long machine_stackless_system_call(long number, long first, long second);

/* The stack pointer that a jump to this target restores. */
uintptr_t machine_jump_sp(const jmp_buf target);

uintptr_t machine_pc(const ucontext_t *context);
uintptr_t machine_sp(const ucontext_t *context);
bool machine_fault_is_write(const ucontext_t *context);
/* Whether the signal made a system call fail with EINTR. */
bool machine_call_was_interrupted(const ucontext_t *context);
/* Fills in the low word of each of ARCH_VECTOR_REGISTERS. */
void machine_read_vectors(const ucontext_t *context, uint64_t *words);

/* The parts of a signal's frame, from the stack pointer with which its handler returns. */
ucontext_t *machine_signal_context(uintptr_t sp);
siginfo_t *machine_signal_info(ucontext_t *context);
uintptr_t machine_signal_return(const ucontext_t *context);

/*
 * Of two signals that arrive together, the second interrupts the first's handler before that has
 * begun. Returns the context of the code that was really running.
 */
const ucontext_t *machine_running_context(const ucontext_t *context);

/*
 * Copies a signal's frame from the top of the alternate stack to the stack that it interrupted.
 * Returns the copy's context, or NULL if that stack has no room.
 */
ucontext_t *machine_move_signal_frame(const ucontext_t *context);

/* Leaves the present handler for good, and starts `handler` on that frame as the kernel would. */
_Noreturn void machine_enter_handler(int signal, siginfo_t *info, ucontext_t *context,
                                     void (*handler)(int, siginfo_t *, ucontext_t *));

#pragma GCC visibility pop
