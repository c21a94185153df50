/* Stops the other threads, once, as the process exits. */
#pragma once

#include "agent/agent.h"

#include <signal.h>

#pragma GCC visibility push(hidden)

typedef enum {
    THREAD_ASKED,
    THREAD_PARKED, /* only then are its registers known */
    THREAD_ASLEEP, /* with our signal blocked */
    THREAD_GONE,
} Standstill;

typedef struct {
    int tid;
    _Atomic Standstill state;
    Registers registers;
    uintptr_t lowest_in_use; /* of its stack */
} StoppedThread;

typedef struct {
    StoppedThread *threads; /* the caller is the first */
    size_t count;
} World;

/* What it could not do is reported. No threads if it could not begin. */
World world_stop(void);
void world_resume(void);

/* Whether the signal was the request to stop, which has then been served. */
bool world_takes_signal(const siginfo_t *info, const ucontext_t *context);

#pragma GCC visibility pop
