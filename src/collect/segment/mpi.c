/* An image's world, its clock, and the time of its calls that have not returned. */
#include "collect/segment/parts.h"

#include "base/secrets.h"
#include "proc/clock.h"

#define NAME(call, ...) "MPI_" #call,
static const char *const call_names[MPI_CALL_COUNT] = {MPI_CALL_TABLE(NAME)};

guint32 mpi_call_text(Drain *drain, guint call)
{
    return journal_text(drain->journal, call < MPI_CALL_COUNT ? call_names[call] : "MPI");
}

SharedMpi mpi_header(Drain *drain)
{
    const SharedMpi *shared = segment_view_at(drain->view, drain->mpi.ref, sizeof *shared);
    return shared ? *shared : (SharedMpi){0};
}

guint64 mpi_time(const Drain *drain, guint64 ticks)
{
    return journal_time(drain->journal, scale_moment(&drain->mpi.scale, ticks));
}

static void write_world(Drain *drain, const SharedMpi *shared)
{
    g_autofree char *library = segment_view_string(drain->view, shared->library);
    g_autofree char *launch = segment_view_string(drain->view, shared->launch);
    g_autofree char *masked = secrets_mask_text(launch);
    Assay__MpiWorld record = ASSAY__MPI_WORLD__INIT;
    PB_SET(&record, image, drain->image);
    if (shared->init_end && shared->size > 0) {
        PB_SET(&record, rank, shared->rank);
        PB_SET(&record, size, shared->size);
        PB_SET(&record, is_thread_multiple, shared->is_thread_multiple != 0);
    }
    record.library = *library ? g_strstrip(g_strdelimit(library, "\t", ' ')) : NULL;
    record.launch = *masked ? masked : NULL;
    if (shared->init_end)
        PB_SET(&record, init_end_ns, mpi_time(drain, shared->init_end));
    if (shared->finalize_start)
        PB_SET(&record, finalize_start_ns, mpi_time(drain, shared->finalize_start));
    WRITER_ADD(journal_writer(drain->journal), MPI_WORLD, mpi_world, &record);
    drain->mpi.init_end = shared->init_end;
    drain->mpi.finalize_start = shared->finalize_start;
}

static void find_new_callers(Drain *drain, Ref newest)
{
    g_autoptr(GArray) refs = segment_view_news(drain->view, newest, &drain->mpi.seen_caller);
    g_array_append_vals(drain->mpi.callers, refs->data, refs->len);
    for (guint i = 0; i < refs->len; i++) {
        const SharedCaller *caller =
            segment_view_at(drain->view, g_array_index(refs, Ref, i), sizeof *caller);
        if (caller)
            drain_blocked_log(drain, caller->thread);
    }
}

gboolean mpi_begin(Drain *drain)
{
    gboolean is_new = !drain->mpi.ref;
    if (is_new) {
        if (!(drain->mpi.ref = segment_view_header(drain->view)->mpi))
            return FALSE;
        drain->mpi.scale.origin = mpi_header(drain).clock;
        drain->mpi.callers = g_array_new(FALSE, FALSE, sizeof(Ref));
        drain->mpi.requests = g_array_new(FALSE, FALSE, sizeof(Ref));
        drain->mpi.communicators = g_array_new(FALSE, FALSE, sizeof(KnownCommunicator));
        drain->mpi.blocked_before = g_hash_table_new(NULL, NULL);
    }
    drain->mpi.scale = scale_from(drain->mpi.scale.origin);
    SharedMpi shared = mpi_header(drain);
    find_new_callers(drain, shared.callers);
    if (is_new || shared.init_end != drain->mpi.init_end ||
        shared.finalize_start != drain->mpi.finalize_start)
        write_world(drain, &shared);
    return TRUE;
}

void mpi_count_open_calls(Drain *drain, guint64 now, gboolean has_ended)
{
    const Scale *scale = &drain->mpi.scale;
    for (guint i = 0; i < drain->mpi.callers->len; i++) {
        const SharedCaller *caller =
            segment_view_at(drain->view, g_array_index(drain->mpi.callers, Ref, i), sizeof *caller);
        guint64 entered = caller ? caller->entered : 0;
        if (!entered)
            continue;
        Ref tally = caller->tally;
        gboolean is_unsettled = caller->is_unsettled;
        guint64 open_ns = now - MIN(now, scale_moment(scale, entered));
        if (caller->entered == entered &&
            (has_ended || !is_unsettled || open_ns > UNSETTLED_MS * MILLISECOND))
            drain_add_open_call(drain, tally, whole_or_zero((double)open_ns / scale->ns_per_tick),
                                has_ended);
    }
}

void mpi_finish(Drain *drain)
{
    g_clear_pointer(&drain->mpi.callers, g_array_unref);
    g_clear_pointer(&drain->mpi.requests, g_array_unref);
    g_clear_pointer(&drain->mpi.communicators, g_array_unref);
    g_clear_pointer(&drain->mpi.blocked_before, g_hash_table_unref);
    g_clear_pointer(&drain->mpi.written_state, g_bytes_unref);
}
