/*
 * Where the agent hands over to the counter of calls, in calls/. That is linked only into the build
 * for --calls, so that a program's hooks are otherwise its own. The others have no_counter.c.
 */
#pragma once

#pragma GCC visibility push(hidden)

/* Once, after the image has registered or failed to. Not safe in a signal handler. */
void counter_start(void);

/* Before a dlopen with RTLD_DEEPBIND. Not safe in a signal handler. */
void counter_expect_deepbind(void);

#pragma GCC visibility pop
