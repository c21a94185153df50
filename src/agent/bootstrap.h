/* Memory for what dlsym allocates while it finds the real functions. Never reused, so always
 * zeroed. */
#pragma once

#include <stddef.h>

/* NULL when it is used up. */
void *bootstrap_allocate(size_t size);

/* How many bytes may be read from an address in it; 0 for any other address. */
size_t bootstrap_readable(const void *address);

/* realloc for such an address, or for NULL. */
void *bootstrap_move(const void *address, size_t size);
