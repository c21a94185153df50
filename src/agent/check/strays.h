/* Frees of addresses at which no live block starts. Not safe in a signal handler. */
#pragma once

#include "agent/check/block.h"

#pragma GCC visibility push(hidden)

/* From now on the allocator has blocks that are not in the books. */
void strays_expect_unlisted(Omitted reason);

bool strays_are_expected(void);

/* Reports the error; or returns false if the address may be such a block. */
bool strays_report(uintptr_t address, Call release);

/* In a new child of fork. */
void strays_continue_in_child(void);

#pragma GCC visibility pop
