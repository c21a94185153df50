/* The agent's side of agent/shared/offers.h. */
#pragma once

#include "agent/core/agent.h"
#include "agent/shared/offers.h"

/* What tells apart files without a build ID. Zero if it is not known. */
typedef struct {
    uint64_t size;
    int64_t modified_unix_ns;
} FileStamp;

/* Offers those of at most MOST_OFFERED files that are likely to change, each only once. */
void offers_make(const char *const *paths, size_t count);

/* For a file that dlopen is about to get. It may be gone or replaced by the time we next look. */
void offers_expect(const char *name);
/* For a dlclose, after which a name may stand for another file. */
void offers_forget_expected(void);

/* Of the file that the loader knows as `name`, and that lies at `path`. Safe in a signal handler.
 */
FileStamp offers_stamp(const char *name, const char *path);

/* channel.c. Does not wait, and sends nothing to a collector that has fallen behind. */
void channel_offer(const int *fds, size_t count);
