/*
 * Copies of the seccomp filters that the program has installed. The agent runs them on each system
 * call of its own, and leaves out one that would kill. They count for all threads.
 */
#pragma once

#include <linux/filter.h>
#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

typedef struct Filter Filter;

/*
 * Before the kernel gets the filter, since it may hold for other threads at once. NULL if it cannot
 * be read. It counts between the next two calls.
 */
Filter *filters_copy(const struct sock_fprog *program);
Filter *filters_copy_strict_mode(void);
void filters_enforce(Filter *filter);
void filters_withdraw(Filter *filter);

/* Whether the call would end the process, or raise SIGSYS. `words` are its six arguments. */
bool filter_forbids(const Filter *filter, long number, const long *words);
bool filters_forbid(long number, const long *words);

/* Whether they keep all new memory from the agent. */
bool filters_forbid_mapping(void);

/* Whether they would kill an agent that knows nothing of them, as that of a new image. */
bool filters_forbid_new_agent(void);

#pragma GCC visibility pop
