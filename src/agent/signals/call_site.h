/* The system call that a signal has broken into, as its handler finds it in the context. */
#pragma once

#include "agent/core/machine.h"
#include "unwind/memory.h"

#pragma GCC visibility push(hidden)

/*
 * Whether the kernel has set the thread back, to make a call again. A thread that was only about to
 * repeat a call in a tight loop looks the same.
 */
bool call_site_is_rewound(const ucontext_t *context);
long call_site_rewound_number(const ucontext_t *context);
void call_site_interrupt(ucontext_t *context);

/*
 * For a call that failed with EINTR. The result has overwritten its number, which is therefore read
 * from the code that made the call. Negative if that code is of no known form.
 */
long call_site_interrupted_number(Memory *memory, const ucontext_t *context);
void call_site_rewind(ucontext_t *context, long number);

/* libc's syscall, with the number kept where call_site_interrupted_number finds it. */
long call_site_call(long number, long a, long b, long c, long d, long e, long f);

/* `index` counts from 0. */
uintptr_t call_site_argument(const ucontext_t *context, int index);
void call_site_set_argument(ucontext_t *context, int index, uintptr_t value);

/*
 * Whether the frame of a handler that has returned to this very place may lie on the thread's own
 * stack. It can be from an earlier call.
 */
bool call_site_has_spent_frame(Memory *memory, const ucontext_t *context);

#pragma GCC visibility pop
