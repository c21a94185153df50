/* Empties the agent's ring of parts, and names the places at which their threads were blocked. */
#include "collect/segment/parts.h"

#include "base/containers.h"

G_STATIC_ASSERT(PART_SEND - 1 == ASSAY__MPI_PARTS__PART__KIND__SEND);
G_STATIC_ASSERT(PART_TO_ROOT - 1 == ASSAY__MPI_PARTS__PART__KIND__TO_ROOT);

typedef struct {
    Assay__MpiParts__Part record;
    guint32 stacks[MOST_DOINGS];
    guint64 ages[MOST_DOINGS];
} PartRecord;

/* Looks are rarer than short sleeps, so one that no look met is put where the last such was. */
static guint32 blocked_stack(Drain *drain, const SharedPart *part, guint32 call, guint64 at)
{
    const Scale *scale = &drain->mpi.scale;
    const BlockedLog *log = drain_blocked_log(drain, part->posting_thread);
    guint32 stack = log ? blocked_log_find(log, at, scale_moment(scale, part->since),
                                           scale_moment(scale, part->posted))
                        : 0;
    if (stack && call)
        g_hash_table_insert(drain->mpi.blocked_before, GUINT_TO_POINTER(call),
                            GUINT_TO_POINTER(stack));
    if (!stack)
        stack = lookup_uint(drain->mpi.blocked_before, GUINT_TO_POINTER(call));
    return stack ? stack : journal_stack(drain->journal, 0, 0, FRAME_SLEEP);
}

static void add_doings(Drain *drain, const SharedPart *part, PartRecord *own)
{
    Assay__MpiParts__Part *record = &own->record;
    guint64 length = record->posted_ns - MIN(record->posted_ns, record->since_ns);
    guint64 posted_ns = scale_moment(&drain->mpi.scale, part->posted);
    guint64 count = MIN(part->doing_count, MOST_DOINGS);
    for (guint64 i = 0; i < count; i++) {
        own->ages[i] = length - length * (2 * i + 1) / (2 * count);
        own->stacks[i] = part->doings[i]
                             ? drain_stack_id(drain, part->doings[i])
                             : blocked_stack(drain, part, record->stack, posted_ns - own->ages[i]);
    }
    record->doing_stacks = own->stacks;
    record->doing_ages = own->ages;
    record->n_doing_stacks = record->n_doing_ages = count;
}

static void add_completion(Drain *drain, const SharedPart *part, Assay__MpiParts__Part *record)
{
    const SharedTally *shared = segment_view_at(drain->view, part->tally, sizeof *shared);
    if (!shared)
        return;
    SharedTally tally = *shared;
    PB_SET(record, thread, drain_thread_id(drain, tally.thread));
    PB_SET(record, stack, drain_stack_id(drain, tally.stack));
    if (tally.labels)
        PB_SET(record, labels, drain_labels_id(drain, tally.labels));
    if (tally.region)
        PB_SET(record, context, drain_region_id(drain, tally.region));
    PB_SET(record, from_ns, mpi_time(drain, part->from));
    PB_SET(record, to_ns, mpi_time(drain, part->to));
    if (part->operations > 1)
        PB_SET(record, operations, part->operations);
}

static PartRecord *new_part(Drain *drain, const SharedPart *part)
{
    PartRecord *own = g_new(PartRecord, 1);
    Assay__MpiParts__Part *record = &own->record;
    assay__mpi_parts__part__init(record);
    PB_SET(record, key, part->key);
    PB_SET(record, kind, (Assay__MpiParts__Part__Kind)(part->kind - 1));
    if (part->members)
        PB_SET(record, members, part->members);
    if (part->is_root)
        PB_SET(record, is_root, TRUE);
    if (part->bytes != NO_SIZE)
        PB_SET(record, bytes, part->bytes);
    PB_SET(record, chance, part->gap < part->period ? (float)part->gap / part->period : 1);
    PB_SET(record, posted_ns, mpi_time(drain, part->posted));
    PB_SET(record, since_ns, mpi_time(drain, part->since));
    add_completion(drain, part, record);
    guint32 poster = drain_thread_id(drain, part->posting_thread);
    if (poster != record->thread)
        PB_SET(record, posting_thread, poster);
    add_doings(drain, part, own);
    return own;
}

void mpi_drain_parts(Drain *drain)
{
    SharedMpi shared = mpi_header(drain);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    guint64 number = MAX(drain->mpi.taken_parts, ring_oldest(shared.part_count, PART_RING_SIZE));
    for (; number < shared.part_count; number++) {
        const SharedPart *ring =
            segment_view_at(drain->view, shared.parts, PART_RING_SIZE * sizeof *ring);
        if (!ring)
            break;
        SharedPart part = ring[number % PART_RING_SIZE];
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        SharedMpi later = mpi_header(drain);
        if (number >= ring_oldest(later.part_count, PART_RING_SIZE) && part.kind >= PART_SEND &&
            part.kind <= PART_TO_ROOT)
            g_ptr_array_add(parts, new_part(drain, &part));
    }
    drain->mpi.taken_parts = number;
    if (!parts->len)
        return;
    Assay__MpiParts record = ASSAY__MPI_PARTS__INIT;
    PB_SET(&record, image, drain->image);
    record.parts = (Assay__MpiParts__Part **)parts->pdata;
    record.n_parts = parts->len;
    journal_add_new_stacks(drain->journal);
    WRITER_ADD(journal_writer(drain->journal), MPI_PARTS, mpi_parts, &record);
}
