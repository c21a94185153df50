/* Our handler for the signals of a crash. The program's own goes first, as if ours were not there.
 */
#pragma once

#include "agent/system.h"

#define FAULT_SIGNALS                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

/* To be installed with SA_SIGINFO and SA_ONSTACK, and with all signals blocked. */
void faults_handle(int signal, siginfo_t *info, void *context);
