/* Copies into the segment all that the collector needs to explain a crash once we are dead. */
#pragma once

#include "agent/threads.h"

/* Not safe in a signal handler. */
void crash_record_start(void);

/* Publishes a SharedCrash; 0 if there is no room. All signals must be blocked. */
Ref crash_record(AgentThread *thread, const siginfo_t *info, const ucontext_t *context,
                 CrashState state);
