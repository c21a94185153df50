/* Tells the calls and signals that are there only because of Assay's agent. */
#pragma once

#include "collect/syscalls/tracees.h"

/* At each entry of a call, before it is decoded. */
gboolean own_call(const Tracees *tracees, Tracee *tracee, const Stopped *entry);
/* Whether the loader makes it to load the agent. */
gboolean own_loading(const Tracees *tracees, const Tracee *tracee, const Call *call);

/* At each delivery. */
gboolean own_signal(Tracee *tracee, const siginfo_t *info);
/* Whether a sample is about to interrupt the call that the thread enters. */
gboolean own_signal_is_due(const Tracee *tracee);
