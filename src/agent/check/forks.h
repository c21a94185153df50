/* Keeps the checker's tables whole across a fork. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Not safe in a signal handler. */
void forks_register(void);

/* In a new child. False if it came past libc's handlers, so that a table may be locked for good. */
bool forks_continue_in_child(void);

/* Locks the blocks and the quarantine against all other threads. The books must not be open. */
void forks_lock_tables(void);
void forks_unlock_tables(void);

#pragma GCC visibility pop
