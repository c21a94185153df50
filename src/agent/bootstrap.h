/* Memory for what dlsym allocates while it finds the real functions. Never reused, so always
 * zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* While the agent starts, too: or a failed dlsym would begin the heap of a program that has none.
 */
extern bool bootstrap_is_in_use __attribute__((visibility("hidden")));

/* NULL when it is used up. */
void *bootstrap_allocate(size_t size);

/* How many bytes may be read from an address in it; 0 for any other address. */
size_t bootstrap_readable(const void *address);

/* realloc for such an address, or for NULL. */
void *bootstrap_move(const void *address, size_t size);
