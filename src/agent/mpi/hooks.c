/*
 * What every hook does around its call. Only a thread's outermost call counts: the others are a
 * PMPI tool's, a callback's, or MPI's own.
 */
#include "agent/core/tallies.h"
#include "agent/core/threads.h"
#include "agent/mpi/ping_pong.h"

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
    if (type->frees && call->comm && call->comm->wildcards)
        library_keep_group(call->comm);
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

INLINED void open_call(Call *call)
{
    SharedCaller *shared = call->caller->shared;
    atomic_store_explicit(&shared->tally, call->first_tally, memory_order_relaxed);
    atomic_store_explicit(&shared->is_unsettled, call->is_unsettled, memory_order_relaxed);
    call->caller->open = call;
    this_thread.open_frame = (uintptr_t)call;
    call->entered = mpi_now();
    atomic_store_explicit(&shared->entered, call->entered, memory_order_release);
}

INLINED void close_call(Caller *caller)
{
    atomic_store_explicit(&caller->shared->entered, 0, memory_order_relaxed);
    caller->open = NULL;
    this_thread.open_frame = 0;
}

/* NULL if the thread has none yet. One without a history is an earlier thread's. */
INLINED Caller *known_caller(void)
{
    const AgentThread *thread = this_thread.thread;
    return thread && thread->history && thread->mpi->owner == this_image->mpi ? thread->mpi : NULL;
}

static void abandon(Caller *caller)
{
    uint64_t entered = caller->shared->entered;
    close_call(caller);
    caller->shared->polled = 0;
    counting_add(caller, caller->shared->tally, MPI_TICKS, mpi_now() - entered);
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

/* For a thread's first call, and one within an open call. NULL if it is not to be counted. */
__attribute__((noinline)) static Caller *admit_slowly(const Call *call)
{
    int saved_errno = errno;
    Caller *caller = known_caller();
    if (!caller) {
        caller = state_meet_caller();
        this_thread.leave_frame = hooks_abandon;
    }
    /* Above the open call's frame, the thread has left that by some way that we do not see. */
    if (caller && caller->open && (uintptr_t)call >= (uintptr_t)caller->open)
        abandon(caller);
    errno = saved_errno;
    return caller && !caller->open ? caller : NULL;
}

__attribute__((noinline, flatten)) static bool begin_generally(Call *call)
{
    /* The call of MPI_Init may have gone past us. */
    if (!LIKELY(mpi->is_decoding) && call->type->family != FAMILY_INIT)
        state_start_world();
    bool decodes = mpi->is_decoding;
    call->labels = NO_LABELS;
    call->comm = NULL;
    call->exchanges->channel = NULL;
    if (LIKELY(decodes))
        prepare(call);
    call->first_tally = counting_tally(call, call->labels);
    needs_publish(call);
    if (call->type->family == FAMILY_FINALIZE)
        mpi->shared->finalize_start = mpi_now();
    return decodes;
}

__attribute__((noinline, flatten)) static void end_generally(Call *call, bool decodes)
{
    int *error = call->caller->error, saved_errno = *error;
    call->first_labels = call->labels;
    call->was_in_vain = false;
    call->timed = 0;
    if (LIKELY(decodes))
        conclude(call);
    else if (call->type->family == FAMILY_INIT)
        state_start_world();
    if (!call->timed)
        counting_settle(call);
    if (call->type->flag)
        needs_note_poll(call);
    *error = saved_errno;
}

int hooks_run(unsigned hook, Word *words, uintptr_t return_address)
{
    Call call;
    MpiCallId id = call.id = hook / HOOKS_PER_CALL;
    call.type = &call_types[id];
    if (!LIKELY(call.type->family != FAMILY_UNCOUNTED && agent_enter()))
        return pass_on(hook, words);
    Caller *caller = known_caller();
    if (!LIKELY(caller && !caller->open) && !(caller = admit_slowly(&call))) {
        agent_leave();
        return pass_on(hook, words);
    }
    int saved_errno = *caller->error;
    call.caller = caller;
    call.is_large = hook & HOOK_IS_LARGE;
    call.words = words;
    call.is_unsettled = call.is_partial = false;
    call.operation_count = 0;
    call.place = callers_remembered_tally(TALLY_STACK, return_address);
    bool is_quick_send = id == CALL_Send && !(hook & HOOK_IS_LARGE) && mpi->is_decoding &&
                         send_before_quickly(&call, words);
    bool decodes = is_quick_send || begin_generally(&call);
    ReceiveGuess guess = id == CALL_Recv ? receive_guess(&call) : (ReceiveGuess){0};
    *caller->error = saved_errno;
    open_call(&call);
    agent_leave();

    int result = hook_call_guarded(hooks_next[hook], words);

    uint64_t left = mpi_now();
    if (!LIKELY(agent_enter()))
        return result;
    /* Not in the child of a fork, nor on another thread, nor if this one has called again. */
    if (LIKELY(this_thread.open_frame == (uintptr_t)&call && caller->owner == this_image->mpi)) {
        close_call(caller);
        if (result != 0 || !receive_after_quickly(&call, guess, left)) {
            call.left = left;
            call.has_failed = result != 0;
            if (is_quick_send)
                send_catch_up(&call);
            end_generally(&call, decodes);
        }
    }
    agent_leave();
    return result;
}
