/* Where each image stands in MPI. What happens after a Stop is the job's death, and is left out. */
#include "profile/mpi_state.h"

#include "base/containers.h"
#include "load/records/loader.h"

G_STATIC_ASSERT((int)OPERATION_OTHER == ASSAY__MPI_STATE__OPERATION__KIND__OTHER);

static GArray *load_operations(FileLoader *loader, GArray *operations,
                               Assay__MpiState__Operation *const *records, gsize count)
{
    for (gsize i = 0; i < count; i++) {
        const Assay__MpiState__Operation *record = records[i];
        const char *call = g_hash_table_lookup(loader->texts, GUINT_TO_POINTER(record->call));
        MpiOperation operation = {
            .kind = call ? MIN((guint)record->kind, OPERATION_OTHER) : OPERATION_OTHER,
            .call = call ? call : profile_string(loader->profile, MARKER_LOST),
            .communicator = record->communicator,
            .peer = record->has_peer ? (gint64)record->peer : NO_RANK,
            .tag = record->has_tag && (guint)record->kind <= OPERATION_RECEIVE
                       ? MAX(record->tag, ANY_TAG)
                       : ANY_TAG,
            .bytes = record->bytes,
            .number = record->number,
        };
        g_array_append_val(operations, operation);
    }
    return operations;
}

static void load_call(FileLoader *loader, const Image *image, MpiState *state,
                      const Assay__MpiState__Call *record)
{
    const Thread *thread = loader_thread(loader, record->thread)->thread;
    if (thread->image != image)
        return;
    GArray *operations = g_array_new(FALSE, FALSE, sizeof(MpiOperation));
    MpiCall call = {
        .thread = thread,
        .stack = record->stack ? loader_stack(loader, record->stack) : 0,
        .since_ns = loader_time(loader, record->since_ns),
        .operations = load_operations(loader, operations, record->operations, record->n_operations),
        .needs_only_one = record->needs_only_one != 0,
        .is_poll = record->is_poll != 0,
        .is_partial = record->is_partial != 0,
    };
    g_array_append_val(state->calls, call);
}

static MpiCommunicator *communicator_in(MpiState *state, guint64 id)
{
    MpiCommunicator *known = g_hash_table_lookup(state->communicators, GSIZE_TO_POINTER(id));
    if (!known)
        g_hash_table_insert(state->communicators, GSIZE_TO_POINTER(id),
                            known = g_new0(MpiCommunicator, 1));
    return known;
}

/* One that is freed is kept: operations may still be pending on it, here or in other ranks. */
static void load_communicator(FileLoader *loader, MpiState *state,
                              const Assay__MpiState__Communicator *record)
{
    MpiCommunicator *known = communicator_in(state, record->id);
    *known = (MpiCommunicator){
        .id = record->id,
        .name = record->name ? profile_string(loader->profile, record->name) : known->name,
        .members = MAX(record->members, known->members),
        .is_inter = record->is_inter || known->is_inter,
        .collectives = MAX(record->collectives, known->collectives),
    };
}

/* What follows a Stop is set aside, in case the job lives on to be stopped again. */
static MpiState *state_to_change(FileLoader *loader, Image *image)
{
    if (!loader->collector->stop_reason)
        return image->mpi_state ? image->mpi_state : (image->mpi_state = mpi_state_new());
    MpiState *later = g_hash_table_lookup(loader->later_mpi_states, image);
    if (later)
        return later;
    g_hash_table_insert(loader->later_mpi_states, image, later = mpi_state_new());
    g_autoptr(GList) known =
        image->mpi_state ? g_hash_table_get_values(image->mpi_state->communicators) : NULL;
    for (const GList *link = known; link; link = link->next) {
        const MpiCommunicator *communicator = link->data;
        *communicator_in(later, communicator->id) = *communicator;
    }
    return later;
}

void load_mpi_state(FileLoader *loader, const Assay__MpiState *record)
{
    guint64 time_ns = loader_time(loader, record->time_ns);
    if (time_ns > loader->profile->to_ns)
        return;
    Collector *collector = loader->collector;
    if (!collector->stop_reason)
        collector->drained_ns = MAX(collector->drained_ns, time_ns);
    Image *image = loader_image(loader, record->image)->image;
    MpiState *state = state_to_change(loader, image);
    g_array_set_size(state->calls, 0);
    for (gsize i = 0; i < record->n_calls; i++)
        load_call(loader, image, state, record->calls[i]);
    load_operations(loader, g_array_set_size(state->pending, 0), record->pending,
                    record->n_pending);
    state->is_pending_partial = record->is_pending_partial != 0;
    state->threads = record->threads;
    for (gsize i = 0; i < record->n_communicators; i++)
        load_communicator(loader, state, record->communicators[i]);
}

void mpi_states_flush(FileLoader *loader, const Assay__Flush *flush)
{
    Collector *collector = loader->collector;
    /* A flush that covers no time has only levels. */
    if (flush->from_ns != flush->to_ns && !collector->stop_reason)
        collector->drained_ns = MAX(collector->drained_ns, loader_time(loader, flush->to_ns));
    for (gsize i = 0; collector->stop_reason && i < flush->n_values; i++) {
        if (metric_numbered(flush->values[i]->metric) != METRIC_MPI_CALLS)
            continue;
        MpiState *state = loader_thread(loader, flush->values[i]->thread)->thread->image->mpi_state;
        for (gsize k = 0; state && k < flush->values[i]->n_values; k++)
            state->later_calls += flush->values[i]->values[k];
    }
}

static gboolean take_over(gpointer image, gpointer state, G_GNUC_UNUSED gpointer data)
{
    mpi_state_free(((Image *)image)->mpi_state);
    ((Image *)image)->mpi_state = state;
    return TRUE;
}

void mpi_states_stop(FileLoader *loader, guint64 time_ns)
{
    g_hash_table_foreach_steal(loader->later_mpi_states, take_over, NULL);
    loader->collector->drained_ns = time_ns;
}
