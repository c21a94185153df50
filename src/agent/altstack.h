/* Each thread handles signals on a stack of ours, until the program gives it one that is as good.
 */
#pragma once

#include "agent/threads.h"

/* For the calling thread. */
void altstack_install(AgentThread *thread);
void altstack_remove(const AgentThread *thread);
