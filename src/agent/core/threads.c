#include "agent/core/threads.h"

#include "agent/core/history.h"
#include "agent/core/tallies.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* It also serves the program's SA_ONSTACK handlers in threads to which it gave no stack. */
#define ROOMY_SIGNAL_STACK ((size_t)1 << 20)
/* Go expects 32 KiB of one that it finds, and the kernel's frame can have 11 KiB. */
#define LEAST_SIGNAL_STACK ((size_t)44 << 10)
/* Under a limit on memory: the part of it for roomy stacks, and that for all threads. */
#define ROOMY_PARTS 256
#define MEMORY_PARTS 32
/* A guard page takes two places of vm.max_map_count, so later threads share one mapping. */
#define GUARDED_THREADS 512
#define THREADS_PER_BATCH 64

/* Never unmapped, and reused by later threads. */
static AgentThread *_Atomic newest;
static _Atomic uint32_t made, running;
static _Atomic size_t bytes_in_use;

static size_t area_size(size_t signal_stack_size)
{
    size_t page_size = getpagesize();
    return signal_stack_size + ((sizeof(AgentThread) + page_size - 1) & -page_size);
}

/* Behind a guard page, and not locked in RAM after the program's mlockall(MCL_FUTURE). */
static char *map_guarded(size_t size)
{
    size_t page_size = getpagesize();
    long guard = system_call(SYS_mmap, NULL, page_size + size, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    if (guard == -1)
        return NULL;
    char *start = (char *)guard + page_size;
    system_call(SYS_munlock, guard, page_size + size);
    if (system_call(SYS_mprotect, start, size, system_own_protection()) == 0)
        return start;
    system_unmap((void *)guard, page_size + size);
    return NULL;
}

static AgentThread *add_thread(char *area, size_t signal_stack_size, bool in_use)
{
    AgentThread *thread = (AgentThread *)(area + signal_stack_size);
    thread->signal_stack = area;
    thread->signal_stack_size = signal_stack_size;
    /* The kernel copies from it for the unwinder, and the program's handlers keep pointers here. */
    if (agent_is_checker)
        system_call(SYS_mprotect, area, signal_stack_size, PROT_READ | PROT_WRITE);
    thread->in_use = in_use;
    thread->older = newest;
    while (!atomic_compare_exchange_weak(&newest, &thread->older, thread))
        continue;
    made++;
    return thread;
}

static AgentThread *make_thread(void)
{
    size_t count = made < GUARDED_THREADS ? 1 : THREADS_PER_BATCH;
    bool is_roomy = (made + count) * ROOMY_SIGNAL_STACK <= system_memory_share(ROOMY_PARTS);
    size_t signal_stack_size = is_roomy ? ROOMY_SIGNAL_STACK : LEAST_SIGNAL_STACK;
    size_t size = area_size(signal_stack_size);
    char *areas = map_guarded(count * size);
    if (!areas) {
        agent_report(TROUBLE_NO_MEMORY);
        return NULL;
    }
    /* Or the few bytes that each thread touches would fill a huge page. */
    if (count > 1)
        system_call(SYS_madvise, areas, count * size, MADV_NOHUGEPAGE);
    mappings_mark((uintptr_t)areas, count * size, FRAME_ASSAY);
    for (size_t i = 1; i < count; i++)
        add_thread(areas + i * size, signal_stack_size, false);
    return add_thread(areas, signal_stack_size, true);
}

AgentThread *threads_borrow(void)
{
    AgentThread *thread = newest;
    while (thread && (thread->in_use || atomic_exchange(&thread->in_use, true)))
        thread = thread->older;
    if (!thread && !(thread = make_thread()))
        return NULL;
    running++;
    bytes_in_use += area_size(thread->signal_stack_size);
    return thread;
}

uint32_t threads_running(void)
{
    return running;
}

const AgentThread *threads_newest(void)
{
    return newest;
}

void threads_give_back(AgentThread *thread)
{
    thread->tid = 0;
    thread->argument = NULL;
    thread->history = NULL;
    thread->bounds = (StackBounds){0};
    running--;
    bytes_in_use -= area_size(thread->signal_stack_size);
    thread->in_use = false;
}

AgentThread *threads_prepare(void)
{
    /* A check must see every thread. */
    if (!settings.checks && running && bytes_in_use >= system_memory_share(MEMORY_PARTS)) {
        agent_report(TROUBLE_NO_MEMORY);
        return NULL;
    }
    AgentThread *thread = threads_borrow();
    if (thread) {
        thread->ordinal = this_image->thread_count++;
        thread->team = this_thread.forming ? *this_thread.forming : (Team){0};
        thread->last_fault_pc = thread->suspicion = 0;
    }
    return thread;
}

static Ref add_record(int tid)
{
    Ref ref = arena_allocate_last_resort(sizeof(SharedThread));
    if (ref) {
        SharedThread *record = arena_at(ref);
        record->tid = tid;
        record->start_ns = system_clock_ns(CLOCK_MONOTONIC);
        if (tid)
            system_call(SYS_prctl, PR_GET_NAME, record->name);
        arena_push(&segment()->threads, ref);
    }
    return ref;
}

Ref threads_shared_record(void)
{
    if (!this_image->other_threads)
        this_image->other_threads = add_record(0);
    return this_image->other_threads;
}

Ref threads_add_record(const AgentThread *thread)
{
    if (thread->ordinal < SEGMENT_MAX_THREADS)
        return add_record(thread->tid);
    agent_report(TROUBLE_MANY_THREADS);
    return threads_shared_record();
}

SharedThread *threads_own_record(const AgentThread *thread)
{
    return thread->record && thread->ordinal < SEGMENT_MAX_THREADS ? arena_at(thread->record)
                                                                   : NULL;
}

void threads_note_name(void)
{
    SharedThread *record = threads_own_record(this_thread.thread);
    if (record)
        system_call(SYS_prctl, PR_GET_NAME, record->name);
}

static uint64_t to_ns(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

void threads_extend_history(AgentThread *thread, Ref stack)
{
    History *history = thread->history;
    struct rusage usage;
    if (!history || history->is_in_use)
        return;
    history->is_in_use = true;
    if (system_call(SYS_getrusage, RUSAGE_THREAD, &usage) == 0)
        history_add(history,
                    (ThreadUsage){system_clock_ns(CLOCK_MONOTONIC),
                                  to_ns(usage.ru_utime) + to_ns(usage.ru_stime), usage.ru_nvcsw},
                    stack);
    history->is_in_use = false;
}

void threads_forget_parent(void)
{
    for (AgentThread *thread = newest; thread; thread = thread->older)
        if (thread != this_thread.thread)
            threads_give_back(thread);
    running = this_thread.thread != NULL;
    bytes_in_use = this_thread.thread ? area_size(this_thread.thread->signal_stack_size) : 0;
    if (this_thread.thread) {
        this_thread.thread->suspicion = 0;
        this_thread.thread->history = NULL;
    }
    this_thread.record = this_thread.origin = this_thread.timer = 0;
    this_thread.region_slab = (RegionSlab){0};
    this_thread.tid = 0;
}

void threads_read_clocks(void)
{
    if (this_thread.thread)
        threads_note_name();
    for (AgentThread *thread = newest; thread; thread = thread->older) {
        int tid = thread->tid;
        SharedThread *record = tid ? threads_own_record(thread) : NULL;
        /* The kernel's id for another thread's CPU clock. */
        uint64_t cpu_ns = record ? system_clock_ns((clockid_t)(~(unsigned)tid << 3 | 6)) : 0;
        if (cpu_ns)
            record->cpu_ns = cpu_ns;
    }
}
