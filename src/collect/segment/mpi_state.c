/* Writes which call each thread is in, and whom that needs. */
#include "collect/segment/parts.h"

#include "base/secrets.h"
#include "proc/clock.h"

G_STATIC_ASSERT((int)OPERATION_RECEIVE == ASSAY__MPI_STATE__OPERATION__KIND__RECEIVE);
G_STATIC_ASSERT((int)OPERATION_OTHER == ASSAY__MPI_STATE__OPERATION__KIND__OTHER);

#define MOST_PENDING 128
/* A thread that has not tested for so long has gone on to other work. */
#define LONGEST_POLL_GAP (250 * MILLISECOND)

/* Messages in the making, and all the memory that they point to. */
typedef struct {
    Drain *drain;
    GPtrArray *calls, *pending, *communicators, *owned;
    GHashTable *awaited; /* the Refs of requests */
    guint threads;
    gboolean is_pending_partial;
} Draft;

static gpointer own(Draft *draft, gpointer memory)
{
    g_ptr_array_add(draft->owned, memory);
    return memory;
}

static void add_operation(Draft *draft, GPtrArray *list, SharedOperation shared)
{
    if (shared.kind > OPERATION_OTHER)
        return;
    Assay__MpiState__Operation *record = own(draft, g_malloc(sizeof *record));
    assay__mpi_state__operation__init(record);
    PB_SET(record, kind, (Assay__MpiState__Operation__Kind)shared.kind);
    PB_SET(record, call, mpi_call_text(draft->drain, shared.call));
    if (shared.communicator)
        PB_SET(record, communicator, shared.communicator);
    if (shared.peer >= 0)
        PB_SET(record, peer, shared.peer);
    if (shared.tag >= 0)
        PB_SET(record, tag, shared.tag);
    if (shared.bytes != NO_SIZE)
        PB_SET(record, bytes, shared.bytes);
    if (shared.kind == OPERATION_COLLECTIVE)
        PB_SET(record, number, shared.number);
    g_ptr_array_add(list, record);
}

static const SharedRequest *pending_request(Drain *drain, Ref ref)
{
    const SharedRequest *request = segment_view_at(drain->view, ref, sizeof *request);
    return request && request->is_pending ? request : NULL;
}

/* Since when it has been in its call, or testing; 0 if it is in none, or passes from one to the
 * next. */
static guint64 read_needs(Drain *drain, const SharedCaller *caller, guint64 now, SharedNeeds *needs)
{
    guint32 version = caller->version;
    guint64 entered = caller->entered, polled = caller->polled;
    *needs = caller->needs;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (version % 2 || version != caller->version)
        return 0;
    if (polled && (entered || scale_moment(&drain->mpi.scale, polled) + LONGEST_POLL_GAP > now))
        return needs->polled_since;
    return entered;
}

static void add_call(Draft *draft, Ref thread, guint64 since, const SharedNeeds *needs)
{
    Drain *drain = draft->drain;
    const SharedTally *tally = segment_view_at(drain->view, needs->tally, sizeof *tally);
    Assay__MpiState__Call *record = own(draft, g_malloc(sizeof *record));
    assay__mpi_state__call__init(record);
    PB_SET(record, stack, drain_stack_id(drain, tally ? tally->stack : 0));
    PB_SET(record, thread, drain_thread_id(drain, thread));
    PB_SET(record, since_ns, since); /* in ticks, until it is written */
    if (needs->needs_only_one)
        PB_SET(record, needs_only_one, TRUE);
    if (needs->is_poll)
        PB_SET(record, is_poll, TRUE);
    GPtrArray *operations = g_ptr_array_new();
    for (guint i = 0; i < MIN(needs->operation_count, G_N_ELEMENTS(needs->operations)); i++)
        add_operation(draft, operations, needs->operations[i]);
    for (guint i = 0; i < MIN(needs->request_count, MOST_AWAITED); i++) {
        const SharedRequest *request = pending_request(drain, needs->requests[i]);
        if (request)
            add_operation(draft, operations, request->operation);
        g_hash_table_add(draft->awaited, GUINT_TO_POINTER(needs->requests[i]));
    }
    if (needs->is_partial || !operations->len)
        PB_SET(record, is_partial, TRUE);
    record->n_operations = operations->len;
    record->operations = own(draft, g_ptr_array_free(operations, FALSE));
    g_ptr_array_add(draft->calls, record);
}

static void add_calls(Draft *draft, guint64 now)
{
    Drain *drain = draft->drain;
    for (guint i = 0; i < drain->mpi.callers->len; i++) {
        const SharedCaller *caller =
            segment_view_at(drain->view, g_array_index(drain->mpi.callers, Ref, i), sizeof *caller);
        if (!caller)
            continue;
        SharedNeeds needs;
        Ref ref = caller->thread;
        guint64 since = read_needs(drain, caller, now, &needs);
        const SharedThread *thread = segment_view_at(drain->view, ref, sizeof *thread);
        if (!thread || thread->end_ns)
            continue;
        draft->threads++;
        if (since)
            add_call(draft, ref, since, &needs);
    }
}

static void add_pending(Draft *draft, Ref newest)
{
    Drain *drain = draft->drain;
    g_autoptr(GArray) news = segment_view_news(drain->view, newest, &drain->mpi.seen_request);
    g_array_append_vals(drain->mpi.requests, news->data, news->len);
    for (guint i = 0; i < drain->mpi.requests->len; i++) {
        Ref ref = g_array_index(drain->mpi.requests, Ref, i);
        const SharedRequest *request = pending_request(drain, ref);
        if (!request || g_hash_table_contains(draft->awaited, GUINT_TO_POINTER(ref)))
            continue;
        if (draft->pending->len == MOST_PENDING) {
            draft->is_pending_partial = TRUE;
            return;
        }
        add_operation(draft, draft->pending, request->operation);
    }
}

static Assay__MpiState__Communicator *add_communicator(Draft *draft, guint64 id)
{
    Assay__MpiState__Communicator *record = own(draft, g_malloc(sizeof *record));
    assay__mpi_state__communicator__init(record);
    PB_SET(record, id, id);
    g_ptr_array_add(draft->communicators, record);
    return record;
}

static void add_if_changed(Draft *draft, KnownCommunicator *known)
{
    const SharedCommunicator *live = segment_view_at(draft->drain->view, known->ref, sizeof *live);
    if (!live)
        return;
    guint64 id = live->id;
    SharedCommunicator shared = *live;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (id != live->id)
        return;
    shared.name[COMMUNICATOR_NAME_SIZE - 1] = '\0';
    if (id != known->written_id) {
        /* Its record has gone to another, and with it the last count. */
        if (known->written_id && !known->was_freed) {
            Assay__MpiState__Communicator *gone = add_communicator(draft, known->written_id);
            PB_SET(gone, is_freed, TRUE);
            PB_SET(gone, collectives, known->written_collectives);
        }
        *known = (KnownCommunicator){.ref = known->ref};
    }
    gboolean has_new_name = !g_str_equal(shared.name, known->written_name);
    if (!id || (!has_new_name && shared.collectives == known->written_collectives &&
                shared.is_freed == known->was_freed))
        return;
    Assay__MpiState__Communicator *record = add_communicator(draft, id);
    if (has_new_name)
        record->name = own(draft, secrets_mask_text(shared.name));
    PB_SET(record, members, shared.members);
    PB_SET(record, collectives, shared.collectives);
    if (shared.is_inter)
        PB_SET(record, is_inter, TRUE);
    if (shared.is_freed)
        PB_SET(record, is_freed, TRUE);
    *known = (KnownCommunicator){known->ref, id, shared.collectives, shared.is_freed, ""};
    g_strlcpy(known->written_name, shared.name, sizeof known->written_name);
}

static void add_communicators(Draft *draft, Ref newest)
{
    Drain *drain = draft->drain;
    GArray *known = drain->mpi.communicators;
    g_autoptr(GArray) news = segment_view_news(drain->view, newest, &drain->mpi.seen_communicator);
    for (guint i = 0; i < news->len; i++)
        g_array_append_vals(known, &(KnownCommunicator){.ref = g_array_index(news, Ref, i)}, 1);
    for (guint i = 0; i < known->len; i++)
        add_if_changed(draft, &g_array_index(known, KnownCommunicator, i));
}

/* Times are compared in ticks, since the clock's rate is measured anew for each flush. */
static gboolean has_changed(Drain *drain, const Assay__MpiState *record)
{
    gsize size = assay__mpi_state__get_packed_size(record);
    guint8 *bytes = g_malloc(size);
    assay__mpi_state__pack(record, bytes);
    g_autoptr(GBytes) before = drain->mpi.written_state;
    drain->mpi.written_state = g_bytes_new_take(bytes, size);
    return !before || !g_bytes_equal(before, drain->mpi.written_state);
}

void mpi_drain_state(Drain *drain, guint64 now)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new(), pending = g_ptr_array_new(),
                         communicators = g_ptr_array_new(),
                         owned = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) awaited = g_hash_table_new(NULL, NULL);
    Draft draft = {drain, calls, pending, communicators, owned, awaited, 0, FALSE};
    add_calls(&draft, now);
    SharedMpi shared = mpi_header(drain);
    add_pending(&draft, shared.requests);
    add_communicators(&draft, shared.communicators);

    Assay__MpiState record = ASSAY__MPI_STATE__INIT;
    PB_SET(&record, image, drain->image);
    PB_SET(&record, threads, draft.threads);
    record.calls = (Assay__MpiState__Call **)calls->pdata;
    record.n_calls = calls->len;
    record.pending = (Assay__MpiState__Operation **)pending->pdata;
    record.n_pending = pending->len;
    if (draft.is_pending_partial || shared.has_untracked_requests)
        PB_SET(&record, is_pending_partial, TRUE);
    if (!has_changed(drain, &record) && !communicators->len)
        return;
    for (guint i = 0; i < calls->len; i++)
        record.calls[i]->since_ns = mpi_time(drain, record.calls[i]->since_ns);
    PB_SET(&record, time_ns, journal_time(drain->journal, now));
    record.communicators = (Assay__MpiState__Communicator **)communicators->pdata;
    record.n_communicators = communicators->len;
    journal_add_new_stacks(drain->journal);
    WRITER_ADD(journal_writer(drain->journal), MPI_STATE, mpi_state, &record);
}
