/* The library's state in one process. Nothing in this folder is safe in a signal handler. */
#pragma once

#include "regions/ticks.h"
#include <pthread.h>
#include <stdatomic.h>

#define EXPORTED __attribute__((visibility("default")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

#pragma GCC visibility push(hidden)

typedef enum {
    MODE_UNBORN,  /* before the first call, and again in a fork */
    MODE_PLAIN,   /* the fast paths may be taken */
    MODE_CAREFUL, /* there is a trace or a log to keep, or the clock is a slow one */
} Mode;

/* The kernel zeroes it in a child, however that was forked. */
typedef struct {
    _Alignas(4096) _Atomic Mode mode;
    uint32_t birth; /* differs from that of every ancestor */
    bool is_fork, is_tracing;
    bool has_traced; /* ASSAY_TRACE has been on */
    SharedClock began;
    const AgentServices *agent; /* or NULL */

    _Alignas(CACHE_LINE) pthread_mutex_t lock; /* for the lists; never on a fast path */
    struct Strand *_Atomic strands;
    uint32_t strand_count, mark_count;
    _Atomic uintptr_t leaders; /* changes when another thread may have opened a team */
    struct Mark *marks, *last_mark;
    _Atomic uint64_t lost_slices;
    _Atomic bool has_reported, has_written_trace;
} Life;

extern Life life;

/* Every entry point calls this before it uses anything else. */
void life_begin(void);
/* After an option has changed. */
void life_choose_mode(void);

static inline uint64_t life_ticks(void)
{
    return life.began.is_counter ? READ_COUNTER() : monotonic_ns();
}

/* Zeroed, aligned and never freed; or NULL. `*ref` is 0 unless the collector can see it. */
void *life_allocate(size_t size, uint32_t *ref);
void life_publish(RegionList list, uint32_t ref);

/* One line on stderr. */
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

void restore_errno(const int *saved);
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int saved_errno = errno

#pragma GCC visibility pop
