/* How the collector tells the agent what to measure, and what both must agree on. */
#pragma once

#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define AGENT_FILE_NAME "libassay-agent.so"
#define AGENT_OLDEST_GLIBC "2.28"
/* Besides libc. */
#define AGENT_NEEDED_LIBRARIES "libdl.so.2", "libpthread.so.0"

/* Its value is the fields of AgentSettings in decimal, joined by colons. */
#define AGENT_VARIABLE "ASSAY_AGENT"

/* The most that the mean gap between heap samples can be. A block of this size is always recorded.
 */
#define HEAP_GAP ((uint64_t)512 << 10)

/* Ignored by default, so that no program dies of it, whatever it does to our handler. */
#define EARLY_SAMPLE_SIGNAL SIGURG

/*
 * glibc keeps this real-time signal for setuid and its like in a threaded process, and lets no
 * program handle, block or wait for it. It is queued, so glibc's own never merge with ours.
 */
#define SAMPLE_SIGNAL 33

/* The value that a timer of the agent sends with its signal. */
#define SAMPLE_MARK ((void *)0x4153534159)

typedef enum {
    HEAP_MODE_OFF,
    HEAP_MODE_SAMPLED,
    HEAP_MODE_EXACT,
} HeapMode;

typedef enum {
    CHECK_MISUSE = 1, /* in every check; the checker is then loaded in the profiler's place */
    CHECK_LEAKS = 2,
    CHECK_GUARD = 4,
    CHECK_DESCRIPTORS = 8,
} CheckFlag;

typedef union {
    struct {
        uint64_t channel;
        uint64_t cpu_period_ns; /* 0: no CPU samples */
        uint64_t cpu_by_perf;   /* the period is shorter than the kernel's tick */
        uint64_t heap_mode;
        uint64_t event_type, event_config;
        uint64_t event_period;    /* 0: no event */
        uint64_t trace;           /* of libassay's regions */
        uint64_t checks;          /* a bit for each CheckFlag */
        uint64_t calls;           /* the build that counts them is loaded */
        uint64_t avoids_lockstep; /* a thread in step with the tick may add a perf event */
        uint64_t mpi;
    };
    uint64_t fields[12];
} AgentSettings;

/* What becomes of the agent in a new image. */
typedef enum {
    AGENT_KEPT,
    AGENT_DROPPED,
    AGENT_TAKEN, /* it reports to another collector: an Assay inside ours */
    /* From here on it is we who take it out of the environment. */
    AGENT_HIDDEN, /* its file cannot be loaded there */
    AGENT_MUSL,
    AGENT_OTHER_LIBC,
    AGENT_OLD_GLIBC,
    AGENT_PARTIAL_GLIBC, /* its loader would not find the libraries that the agent needs */
    AGENT_32_BIT,
    AGENT_OTHER_CPU,
    AGENT_PRIVILEGED,
    AGENT_STATIC_LAUNCHER, /* it would hand the agent on, perhaps into a container */
    AGENT_NOT_HANDED_ON,   /* it was taken out for an ancestor's sake */
    AGENT_FATES,
} AgentFate;

static inline bool agent_is_withheld(AgentFate fate)
{
    return fate >= AGENT_HIDDEN;
}

/* An event that an ordinary user may sample in their own threads. */
static inline struct perf_event_attr user_perf_event(uint32_t type, uint64_t config,
                                                     uint64_t period)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .sample_period = period,
        .exclude_kernel = 1,
        .exclude_callchain_kernel = 1,
        .exclude_hv = 1,
    };
}
