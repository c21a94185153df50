/*
 * What every hook does around its call. Only a thread's outermost call counts: the others are a
 * PMPI tool's, a callback's, or MPI's own.
 */
#include "agent/core/tallies.h"
#include "agent/core/threads.h"
#include "agent/mpi/calls.h"

#include <errno.h>

#define ROW(call, its_family, ...) {.name = #call, .family = FAMILY_##its_family, __VA_ARGS__},
const CallType call_types[MPI_CALL_COUNT] = {MPI_CALL_TABLE(ROW)};

void *hooks_next[MPI_CALL_COUNT * HOOKS_PER_CALL];

static inline bool is_decoding(void)
{
    return this_image->mpi && mpi->is_decoding;
}

static inline void find_communicator(Call *call)
{
    const CallType *type = call->type;
    Word word = call->words[type->comm - 1];
    if (type->frees && word)
        word = type->object == OBJECT_FILE ? *(const Handle *)word : handle_at((void *)word, 0);
    call->comm = communicators_find(type->object,
                                    type->object == OBJECT_FILE ? word : word & abi.handle_mask);
    call->comm_life = call->comm ? call->comm->life : 0;
}

/* A call that is not counted may still free a handle, which MPI then gives out again. */
__attribute__((noinline)) static int pass_on(unsigned hook, Word *words)
{
    Call call = {.type = &call_types[hook / HOOKS_PER_CALL], .words = words};
    const CallType *type = call.type;
    bool learns = type->family == FAMILY_UNCOUNTED || (type->frees && type->comm);
    Handle datatype = 0;
    int saved_errno = errno;
    if (learns && (learns = agent_enter())) {
        learns = is_decoding() && words[0];
        if (learns && type->comm)
            find_communicator(&call);
        else if (learns)
            library_forget_type(datatype = handle_at((void *)words[0], 0));
        agent_leave();
    }
    errno = saved_errno;
    int result = hook_call(hooks_next[hook], words);
    if (!learns || result != 0 || !agent_enter())
        return result;
    saved_errno = errno;
    if (is_decoding() && call.comm && type->frees)
        communicators_forget(call.comm, call.comm_life);
    else if (is_decoding() && call.comm && *(const char *)words[1])
        communicators_name(call.comm, "", (const char *)words[1]);
    else if (is_decoding() && datatype && !type->frees)
        library_ask_type_size(datatype);
    errno = saved_errno;
    agent_leave();
    return result;
}

static inline void prepare(Call *call)
{
    if (call->type->comm)
        find_communicator(call);
    switch (call->type->family) {
    case FAMILY_MESSAGE:
        message_before(call);
        break;
    case FAMILY_MATCHED:
        matched_before(call);
        break;
    case FAMILY_COLLECTIVE:
        collective_before(call);
        break;
    case FAMILY_FINALIZE:
        finalize_before(call);
        break;
    case FAMILY_ACCESS:
        access_before(call);
        break;
    case FAMILY_START:
        call->is_unsettled = true;
        break;
    case FAMILY_WAIT:
        wait_before(call);
        break;
    case FAMILY_DROP:
        drop_before(call);
        break;
    default:
        break;
    }
}

static inline void conclude(Call *call)
{
    switch (call->type->family) {
    case FAMILY_MESSAGE:
        message_after(call);
        return;
    case FAMILY_MATCHED:
        matched_after(call);
        break;
    case FAMILY_COLLECTIVE:
        collective_after(call);
        break;
    case FAMILY_FINALIZE:
        mpi->is_decoding = call->has_failed;
        break;
    case FAMILY_ACCESS:
        access_after(call);
        break;
    case FAMILY_START:
        start_after(call);
        break;
    case FAMILY_WAIT:
        wait_after(call);
        break;
    case FAMILY_DROP:
        drop_after(call);
        break;
    default:
        if (call->type->made && !call->has_failed)
            communicators_add_made(call, NULL);
        break;
    }
    if (call->type->frees && call->comm && !call->has_failed)
        communicators_forget(call->comm, call->comm_life);
}

static uint64_t poll_signature(const Call *call)
{
    const Caller *caller = call->caller;
    const SharedOperation *probed = &call->exchanges->operation;
    uint64_t signature = 0;
    if (call->operation_count)
        signature = probed->communicator + ((uint64_t)probed->peer << 32) + probed->tag;
    for (size_t i = 0; i < caller->held_count; i++)
        signature += (uintptr_t)caller->held[i];
    return signature;
}

static inline void set_version(SharedCaller *shared, uint32_t version)
{
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&shared->version, version, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
}

static inline void publish_needs(const Call *call)
{
    Caller *caller = call->caller;
    SharedCaller *shared = caller->shared;
    SharedNeeds *needs = &shared->needs;
    /* Polls come too fast for the collector to read between them, so a series is written once. */
    if (call->type->flag) {
        uint64_t signature = poll_signature(call);
        if (atomic_load_explicit(&shared->polled, memory_order_relaxed)) {
            needs->is_partial |= signature != caller->poll_signature;
            return;
        }
        caller->poll_signature = signature;
    }
    atomic_store_explicit(&shared->polled, 0, memory_order_relaxed);
    uint32_t version = atomic_load_explicit(&shared->version, memory_order_relaxed);
    set_version(shared, version + 1);
    needs->tally = call->first_tally;
    needs->is_poll = call->type->flag != 0;
    needs->needs_only_one = call->type->index != 0;
    needs->is_partial = call->is_partial;
    needs->polled_since = 0;
    needs->operation_count = call->operation_count;
    for (unsigned i = 0; i < call->operation_count; i++)
        needs->operations[i] = call->exchanges[i].operation;
    uint32_t count = 0;
    for (size_t i = 0; i < caller->held_count; i++) {
        if (caller->held[i] && count < MOST_AWAITED)
            needs->requests[count++] = caller->held[i]->ref;
        else if (caller->held[i])
            needs->is_partial = true;
    }
    needs->request_count = count;
    set_version(shared, version + 2);
}

static inline void open_call(Call *call)
{
    SharedCaller *shared = call->caller->shared;
    call->first_labels = call->labels;
    call->first_tally = counting_tally(call, call->labels);
    publish_needs(call);
    atomic_store_explicit(&shared->tally, call->first_tally, memory_order_relaxed);
    atomic_store_explicit(&shared->is_unsettled, call->is_unsettled, memory_order_relaxed);
    call->caller->open = call;
    this_thread.open_frame = (uintptr_t)call;
    call->entered = mpi_now();
    atomic_store_explicit(&shared->entered, call->entered, memory_order_release);
}

static inline void close_call(Caller *caller)
{
    atomic_store_explicit(&caller->shared->entered, 0, memory_order_relaxed);
    caller->open = NULL;
    this_thread.open_frame = 0;
}

static inline void note_poll(const Call *call)
{
    SharedCaller *shared = call->caller->shared;
    if (call->was_in_vain && !shared->needs.polled_since)
        shared->needs.polled_since = call->entered;
    atomic_store_explicit(&shared->polled, call->was_in_vain ? call->left : 0,
                          memory_order_relaxed);
}

/* NULL if the thread has none that belongs to this image. */
static inline Caller *known_caller(void)
{
    Caller *caller = this_thread.thread ? this_thread.thread->mpi : NULL;
    return caller && caller->owner == this_image->mpi && caller->record == this_thread.record
               ? caller
               : NULL;
}

static void abandon(Caller *caller)
{
    uint64_t entered = caller->shared->entered;
    close_call(caller);
    caller->shared->polled = 0;
    counting_add_call(caller, caller->shared->tally, mpi_now() - entered);
    wait_abandon(caller);
}

void hooks_abandon(void)
{
    this_thread.open_frame = 0;
    if (!agent_enter())
        return;
    Caller *caller = known_caller();
    if (caller && caller->open)
        abandon(caller);
    agent_leave();
}

/* NULL if the call is not to be counted. Else the thread is marked busy. */
static inline Caller *admit(const Call *call)
{
    if (call->type->family == FAMILY_UNCOUNTED || !agent_enter())
        return NULL;
    Caller *caller = known_caller();
    if (!LIKELY(caller)) {
        caller = state_meet_caller();
        this_thread.leave_frame = hooks_abandon;
    }
    /* Above the open call's frame, the thread has left that by some way that we do not see. */
    if (caller && caller->open && (uintptr_t)call >= (uintptr_t)caller->open)
        abandon(caller);
    if (LIKELY(caller && !caller->open))
        return caller;
    agent_leave();
    return NULL;
}

int hooks_run(unsigned hook, Word *words, uintptr_t return_address)
{
    int *error = &errno, saved_errno = *error;
    Call call;
    call.id = hook / HOOKS_PER_CALL;
    call.type = &call_types[call.id];
    Caller *caller = call.caller = admit(&call);
    if (!LIKELY(caller)) {
        *error = saved_errno;
        return pass_on(hook, words);
    }
    call.is_large = hook & HOOK_IS_LARGE;
    call.words = words;
    call.labels = NO_LABELS;
    call.was_in_vain = call.is_unsettled = call.is_partial = false;
    call.timed = call.operation_count = 0;
    call.comm = NULL;
    call.place = callers_remembered_tally(TALLY_STACK, return_address);
    /* The call of MPI_Init may have gone past us. */
    if (!LIKELY(mpi->is_decoding) && call.type->family != FAMILY_INIT)
        state_start_world();
    bool decodes = mpi->is_decoding;
    if (LIKELY(decodes))
        prepare(&call);
    open_call(&call);
    if (call.type->family == FAMILY_FINALIZE)
        mpi->shared->finalize_start = call.entered;
    *error = saved_errno;
    agent_leave();

    int result = hook_call_guarded(hooks_next[hook], words);

    if (!LIKELY(agent_enter()))
        return result;
    call.left = mpi_now();
    /* Not in the child of a fork, nor if the thread has switched stacks and called again. */
    if (LIKELY(known_caller() == caller && caller->open == &call)) {
        saved_errno = *error;
        close_call(caller);
        call.has_failed = result != 0;
        if (LIKELY(decodes))
            conclude(&call);
        else if (call.type->family == FAMILY_INIT)
            state_start_world();
        counting_settle(&call);
        if (call.type->flag)
            note_poll(&call);
        *error = saved_errno;
    }
    agent_leave();
    return result;
}
