/* Sets up an image and its threads at their first call of MPI. */
#include "agent/mpi/state.h"

#include "agent/core/tallies.h"
#include "agent/threads/lifetime.h"

#include <errno.h>
#include <sys/mman.h>

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
/* Gives the counter's rate to a part in a thousand. The collector measures it again. */
#define CALIBRATION_NS 50000

MpiState *mpi;

/* It outlives a fork, whose child is no rank. */
static _Atomic bool has_started_world;

static void *map_own(size_t size)
{
    void *memory = system_map(size);
    if (!memory) {
        agent_report(TROUBLE_NO_MEMORY);
        return NULL;
    }
    system_call(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
    mappings_mark((uintptr_t)memory, size, FRAME_ASSAY);
    return memory;
}

static void start_clock(MpiState *state)
{
    char source[16];
    state->is_counter =
        strcmp(system_read_text(CLOCK_SOURCE, source, sizeof source), COUNTER_NAME "\n") == 0;
    SharedClock first = clock_pair(state->is_counter), last = first;
    while (state->is_counter && last.ns - first.ns < CALIBRATION_NS)
        last = clock_pair(true);
    state->ticks_per_ms =
        state->is_counter ? (last.ticks - first.ticks) * 1000000 / (last.ns - first.ns) : 1000000;
    /* With a margin, since the collector has its own measure of the clock. */
    state->longest_unsettled = UNSETTLED_MS * 9 / 10 * state->ticks_per_ms;
    state->shared->clock = first;
}

static bool start_state(void)
{
    system_lock(&this_image->starting_mpi);
    Ref shared = this_image->mpi ? 0 : arena_allocate(sizeof(SharedMpi));
    MpiState *state = shared ? map_own(sizeof *state) : NULL;
    if (state) {
        state->shared = arena_at(shared);
        start_clock(state);
        this_image->mpi = mpi = state;
        segment()->mpi = shared;
    }
    system_unlock(&this_image->starting_mpi);
    return this_image->mpi;
}

__attribute__((noinline)) Caller *state_meet_caller(void)
{
    threads_adopt();
    AgentThread *thread = this_thread.thread;
    if (!thread || !this_thread.record ||
        (!this_image->mpi && (has_started_world || !start_state())))
        return NULL;
    if (!thread->mpi && !(thread->mpi = map_own(sizeof(Caller))))
        return NULL;
    Caller *caller = thread->mpi;
    /* Threads that share a record take over from each other, so that they use no more room. */
    if (caller->owner != mpi || caller->record != this_thread.record) {
        Ref shared = arena_allocate(sizeof(SharedCaller));
        if (!shared)
            return NULL;
        caller->shared = arena_at(shared);
        caller->shared->thread = this_thread.record;
        arena_push(&mpi->shared->callers, shared);
    }
    thread->history = NULL;
    if (caller->owner) /* an earlier thread's, or the parent's */
        memset(caller->completed, 0, sizeof *caller - offsetof(Caller, completed));
    caller->owner = mpi;
    caller->record = this_thread.record;
    caller->is_alone = threads_own_record(thread);
    caller->error = &errno;
    caller->open = NULL;
    caller->held_count = 0;
    thread->history = &caller->history;
    threads_extend_history(thread, 0);
    return caller;
}

/* Variables that are equal in the ranks of one launch, and differ between launches. */
static Ref copy_launch(void)
{
    static const char names[][24] = {"PMIX_NAMESPACE", "PMI_KVSNAME", "PMI_JOBID", "PALS_APID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            return arena_copy_string(value);
    }
    return 0;
}

__attribute__((noinline)) void state_start_world(void)
{
    if (has_started_world || !library_is_running() || atomic_exchange(&has_started_world, true))
        return;
    SharedMpi *shared = mpi->shared;
    library_identify(shared);
    shared->launch = copy_launch();
    mpi->began = mpi_now();
    mpi->needs_lock = shared->is_thread_multiple;
    if (shared->size) {
        communicators_start();
        parts_start();
    }
    shared->init_end = mpi->began;
    __atomic_store_n(&mpi->is_decoding, mpi->world != NULL, __ATOMIC_RELEASE);
}
