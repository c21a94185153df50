/*
 * The agent's state. Unless a comment says otherwise, every function declared in agent/ is safe in
 * a signal handler, takes no lock, and may change errno: hooks and handlers restore it.
 */
#pragma once

#include "agent/core/block_map.h"
#include "agent/core/system.h"
#include "agent/shared/settings.h"

#include <stdatomic.h>
#include <ucontext.h>

#define EXPORTED __attribute__((visibility("default")))
#define INLINED __attribute__((always_inline)) static inline
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define CALLER ((uintptr_t)__builtin_return_address(0))

#pragma GCC visibility push(hidden)

/* Room in the segment for one thread's records of libassay. */
typedef struct {
    Ref next;
    size_t size, left;
} RegionSlab;

typedef struct {
    size_t heap_countdown; /* bytes until the next look; first, as every malloc uses it */
    uint64_t heap_gap_rest;
    uint64_t heap_mean_gap; /* with which the present gap was drawn */
    uint64_t random;
    struct AgentThread *thread; /* NULL before it is known, and after its end */
    Ref record;                 /* its SharedThread */
    Ref timer;                  /* the SharedTimer of its present region; libassay writes it */
    Ref origin;                 /* of its team, if it is an OpenMP worker */
    const Team *forming;        /* while its OpenMP runtime may be starting threads for this */
    uint32_t regions;           /* that it has led */
    RegionSlab region_slab;
    /* A hook's frame that must hear of a longjmp past it, or 0; and what is then called. */
    uintptr_t open_frame;
    void (*leave_frame)(void);
    uint32_t heap_looks;
    int tid; /* 0 before it is known */
    bool heap_has_gap;
    bool busy;     /* inside the agent, whose own allocations are not the program's */
    bool counting; /* a call that its table of pairs does not have */
    bool in_mapping_call;
    bool releasing_timer; /* a sample that comes now was held back by us */
    bool ended;
    bool has_faulted; /* so a handler of the program's may be on its stack */
    bool has_crashed;
    bool blocked_before_exec; /* SAMPLE_SIGNAL was */
} ThreadState;

extern __thread ThreadState this_thread;

#define ROUTINE_BUCKET_BITS 6
#define NODE_BUCKET_BITS 15
#define TALLY_BUCKET_BITS 14
#define LABEL_BUCKET_BITS 12
#define SAMPLE_BUCKET_BITS 14
#define MAPPING_BUCKET_BITS 12

/* The threads that share a start routine. */
typedef struct {
    _Atomic int64_t unsampled_ns; /* what ended ones used, less what their samples weighed */
    _Atomic Ref last_first_sample;
} ThreadKind;

/* Belongs to one process image: the kernel zeroes it in a child, however that was forked. */
typedef struct {
    _Atomic bool active;
    int pid;
    _Atomic uint32_t thread_count;
    _Atomic Ref other_threads;
    ThreadKind kinds[1 << ROUTINE_BUCKET_BITS];
    _Atomic Ref nodes[1 << NODE_BUCKET_BITS];
    _Atomic Ref tallies[1 << TALLY_BUCKET_BITS];
    _Atomic Ref labels[1 << LABEL_BUCKET_BITS];
    _Atomic uint32_t label_count;
    _Atomic Ref samples[1 << SAMPLE_BUCKET_BITS];
    _Atomic Ref mappings[1 << MAPPING_BUCKET_BITS];
    _Atomic bool carving_mappings;
    _Atomic uint32_t suspicions, crashes, crashes_under_way;
    _Atomic uint32_t loader_visits, forks_under_way;
    /* Not in a fork until it loads a library: another thread may have left the loader locked. */
    _Atomic bool may_visit_loader;
    /* What is known of an address holds while the epoch stays. A fork or a dlclose sets it to 0. */
    _Atomic uint64_t code_epoch;
    _Atomic int32_t closings; /* calls of dlclose that are under way */
    struct MpiState *_Atomic mpi;
    _Atomic bool starting_mpi;
    BlockMap blocks; /* every live block, for --heap exact */
} ImageState;

extern ImageState *this_image; /* NULL without a collector */
extern AgentSettings settings;

/* A thread's own stack: from any pointer in this range up to its top, all is mapped. */
typedef struct {
    uintptr_t low, top;
} StackBounds;

/*
 * There are three builds: the profiler, and two with an extension, check/ or calls/. So a profiled
 * program carries nothing of those. These are the moments at which one acts; any may be NULL.
 */
typedef struct {
    /* These three are not safe in a signal handler. */
    void (*register_with_libc)(void);
    void (*expect_deepbind)(void);
    void (*expect_namespace)(void);
    void (*continue_in_child)(void);       /* it has a segment of its own by then */
    void (*end_thread)(StackBounds stack); /* libc may keep the stack for another thread */
    void (*exit)(void);
    void (*die)(const ucontext_t *context); /* a signal is about to kill the process */
    /* Whether the signal was the extension's, and is dealt with. */
    bool (*takes_signal)(const siginfo_t *info, const ucontext_t *context);
    bool (*takes_fault)(const siginfo_t *info, const ucontext_t *context);
} Extension;

extern Extension extension;
extern const bool agent_is_checker;

/* Fills in `extension`, as the last step of the start, even if there is no collector. */
void extension_start(void);

static inline bool agent_is_active(void)
{
    return this_image && atomic_load_explicit(&this_image->active, memory_order_acquire);
}

/* glibc has had it since 2.32, and clears it before it starts a second thread. */
#pragma GCC visibility push(default)
extern char __libc_single_threaded __attribute__((weak));
#pragma GCC visibility pop

/* If so, the hottest paths can do without locked instructions. */
static inline bool agent_is_single_threaded(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

/* Marks the thread busy for a hook's own work. False if it already is, or nothing is measured. */
static inline bool agent_enter(void)
{
    if (this_thread.busy || !agent_is_active())
        return false;
    this_thread.busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static inline void agent_leave(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.busy = false;
}

/*
 * Every hook calls this first, since other libraries' constructors run before ours. Only the first
 * call does anything, and that one is not safe in a signal handler. It is the one call that goes up
 * the layers, to start.c: keep hooks out of the files that the start needs, or they make a cycle.
 */
void agent_start(void);

/* False in a child of vfork, which shares our memory but not our signals or our end. */
static inline bool agent_in_own_process(void)
{
    return agent_is_active() && this_image->pid == system_pid();
}

static inline bool agent_in_vfork_child(void)
{
    return agent_is_active() && !agent_in_own_process();
}

/* From a stream of the calling thread's, which ASSAY_SEED fixes. */
uint64_t agent_random(void);
void agent_seed_image(uint64_t value);
void agent_seed_fork(uint32_t number);
void agent_seed_thread(uint32_t ordinal);

#pragma GCC visibility pop
