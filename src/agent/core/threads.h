/* What the agent keeps for each thread. None of it is on the thread's stack, which may be tiny. */
#pragma once

#include "agent/core/lockstep.h"
#include "agent/core/modules.h"

#define MAX_STACK_READS 125

/* The words that an unwinding read, by their offsets from its first stack pointer. */
typedef struct {
    uint32_t count;
    bool complete; /* they all fit, lay on the thread's own stack, and settle the result */
    uint32_t offsets[MAX_STACK_READS];
    uintptr_t words[MAX_STACK_READS];
} StackReads;

/* Room for one unwinding at a time. */
typedef struct {
    Unwinder unwinder; /* first, for its callbacks */
    void *visitor;
    SafeMemory stack_reader, module_reader;
    Stack stack;
} UnwindScratch;

/* Fills scratch->stack from a signal's context. Time inside the agent becomes FRAME_ASSAY. */
void capture_interrupted(UnwindScratch *scratch, StackBounds bounds, const ucontext_t *context);

/* The same with the callers of a hook, from registers within it. `reads` may be NULL. */
void capture_callers(UnwindScratch *scratch, StackBounds bounds, Registers *registers,
                     StackReads *reads);

/* From any registers. `visit` sees our own frames too, and finds `visitor` in the scratch. */
void capture_visiting(UnwindScratch *scratch, StackBounds bounds, Registers *registers,
                      FrameVisit *visit, void *visitor);

typedef struct {
    struct perf_event_mmap_page *ring; /* keeps the event alive; NULL if there is none */
    uint64_t seen;                     /* overflows */
    uint64_t period;
} PerfSource;

/* The state of cpu/sampler.c. */
typedef struct {
    int signal;
    int timer;      /* -1: none */
    bool has_share; /* of ulimit -i, for a timer; a pause does not give it up */
    PerfSource clock, event;
    uint64_t signalled;   /* overflows of both, at the last signal */
    uint64_t held_due_ns; /* of a timer that is held; else 0 */
    uint64_t last_cpu_ns; /* 0 before the first sample */
    uint64_t own_ns;      /* what its samples weigh, without what they make up for other threads */
    int64_t kernel_ns;    /* not yet counted */
    uint32_t samples, to_skip;
    Lockstep lockstep;
    Stretch so_far;              /* at the last signal of the timer; switches, when last asked */
    uint64_t user_ns, system_ns; /* by the kernel's ticks, while `clock` runs beside the timer */
    bool was_refused;            /* such a clock */
} Sampler;

typedef struct AgentThread {
    struct AgentThread *older;
    _Atomic bool in_use;
    void *signal_stack;
    size_t signal_stack_size;

    /* From the creating thread. */
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
    bool stack_is_libcs; /* and not memory of the program's */
    uint32_t ordinal;
    Team team;

    _Atomic int tid; /* 0 unless it is running */
    Ref record;
    int destructor_rounds;
    StackBounds bounds;
    stack_t hidden_signal_stack; /* what the program sees while ours is installed */
    stack_t small_signal_stack;  /* the program's, if it is small */
    Sampler sampler;
    struct Memo *memos; /* of stacks, for --heap exact and OpenMP regions */
    uint32_t memo_misses;
    struct PairTable *pairs; /* for --calls */
    struct Caller *mpi;
    struct History *history; /* NULL unless it calls MPI */
    siginfo_t last_fault;
    uintptr_t last_fault_pc;
    Ref suspicion;                       /* the SharedCrash that the program's handler is about */
    UnwindScratch for_samples, for_heap; /* a sample may interrupt a heap hook */
} AgentThread;

/* A spare AgentThread, or NULL; for a thread that allocates after its own was given back. */
AgentThread *threads_borrow(void);
void threads_give_back(AgentThread *thread);

/* One for a thread that is to be measured, or NULL. Give it back too. */
AgentThread *threads_prepare(void);

/* How many are in use. */
uint32_t threads_running(void);

/* A new SharedThread, or the shared one if there are too many. */
Ref threads_add_record(const AgentThread *thread);

/* NULL for a thread that shares its record. */
SharedThread *threads_own_record(const AgentThread *thread);

/* The SharedThread of all threads that have none of their own. */
Ref threads_shared_record(void);

/* The list of all, in use or not. */
const AgentThread *threads_newest(void);

/* In a new child of fork, before its segment is replaced. */
void threads_forget_parent(void);

/* Stores the calling thread's name. */
void threads_note_name(void);

/* Adds a sample, or with no stack a mere look, to the calling thread's history if it keeps one. */
void threads_extend_history(AgentThread *thread, Ref stack);

/* Stores every thread's CPU clock. */
void threads_read_clocks(void);
