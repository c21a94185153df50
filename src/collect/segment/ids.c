/* Translates the Refs of stacks, regions and labels into the journal's ids, as they are needed. */
#include "base/containers.h"
#include "collect/segment/parts.h"

G_STATIC_ASSERT((int)FRAME_CUT == ASSAY__MARKER__MARKER_CUT);
G_STATIC_ASSERT((int)FRAME_STATIC == ASSAY__MARKER__MARKER_STATIC);
G_STATIC_ASSERT((int)FRAME_NO_CORE == ASSAY__MARKER__MARKER_NO_CORE);
G_STATIC_ASSERT((int)TIMER_SPAN == ASSAY__REGION__KIND__SPAN);

/* A worker's stack hangs under its leader's, and regions may nest. */
#define MAX_DEPTH (8 * G_N_ELEMENTS(((Stack *)NULL)->frames))
/* Well past libassay's own limit. */
#define DEEPEST_REGION 256

static Placement read_placement(Drain *drain, guint32 index)
{
    Ref ref = segment_view_header(drain->view)->loads[index];
    const SharedLoad *shared = segment_view_at(drain->view, ref, sizeof *shared);
    if (!shared)
        return (Placement){0};
    SharedLoad load = *shared;
    g_autofree char *path = segment_view_string(drain->view, load.path);
    return (Placement){journal_module_of(drain->journal,
                                         journal_viewpoint(drain->journal, drain->image), path,
                                         load.build_id, MIN(load.build_id_size, BUILD_ID_MAX),
                                         load.file_size, load.modified_unix_ns),
                       load.bias};
}

Placement drain_placement(Drain *drain, guint32 load)
{
    if (load == 0 || load >= SEGMENT_MAX_LOADS)
        return (Placement){0};
    if (load >= drain->placements->len)
        g_array_set_size(drain->placements, load + 1);
    Placement *placement = &g_array_index(drain->placements, Placement, load);
    if (!placement->module)
        *placement = read_placement(drain, load);
    return *placement;
}

static guint32 add_frame(Drain *drain, guint32 parent, PackedFrame frame)
{
    if (frame - FRAME_MPI_CALL < MPI_CALL_COUNT)
        return journal_stack(drain->journal, parent, 0,
                             ASSAY__MARKER__MARKER_CALL +
                                 mpi_call_text(drain, frame - FRAME_MPI_CALL));
    if (!FRAME_MODULE(frame)) {
        const Viewpoint *view = journal_viewpoint(drain->journal, drain->image);
        return journal_bare_stack(drain->journal, parent, view ? view->pid : 0, frame);
    }
    Placement placement = drain_placement(drain, FRAME_MODULE(frame));
    return journal_stack(drain->journal, parent, placement.module,
                         placement.module ? FRAME_ADDRESS(frame) - placement.bias : FRAME_UNKNOWN);
}

static guint32 translate(Drain *drain, Ref ref, guint depth)
{
    guint32 id = lookup_uint(drain->stack_ids, GUINT_TO_POINTER(ref));
    if (id)
        return id;
    const SharedNode *shared = segment_view_at(drain->view, ref, sizeof *shared);
    if (!shared || depth == MAX_DEPTH)
        return add_frame(drain, 0, FRAME_CUT);
    SharedNode node = *shared;
    id = add_frame(drain, node.parent ? translate(drain, node.parent, depth + 1) : 0, node.frame);
    g_hash_table_insert(drain->stack_ids, GUINT_TO_POINTER(ref), GUINT_TO_POINTER(id));
    return id;
}

guint32 drain_stack_id(Drain *drain, Ref node)
{
    return translate(drain, node, 0);
}

static guint32 translate_timer(Drain *drain, Ref ref, guint depth)
{
    guint32 id = lookup_uint(drain->label_ids, GUINT_TO_POINTER(ref));
    const SharedTimer *timer =
        id || depth == DEEPEST_REGION ? NULL : segment_view_at(drain->view, ref, sizeof *timer);
    gsize length = timer ? timer->name_length : 0;
    if (!timer || !(timer = segment_view_at(drain->view, ref, sizeof *timer + length)))
        return id;
    g_autofree char *name = g_strndup(timer->name, length);
    Assay__Region__Kind kind = (Assay__Region__Kind)MIN(timer->kind, TIMER_SPAN);
    id = journal_region(drain->journal, translate_timer(drain, timer->parent, depth + 1), name,
                        kind);
    g_hash_table_insert(drain->label_ids, GUINT_TO_POINTER(ref), GUINT_TO_POINTER(id));
    return id;
}

guint32 drain_region_id(Drain *drain, Ref timer)
{
    return translate_timer(drain, timer, 0);
}

static guint32 translate_label(Drain *drain, Ref ref, guint depth)
{
    guint32 id = lookup_uint(drain->label_ids, GUINT_TO_POINTER(ref));
    const SharedLabel *shared =
        id || depth == LABEL_COUNT ? NULL : segment_view_at(drain->view, ref, sizeof *shared);
    if (!shared)
        return id;
    SharedLabel label = *shared;
    g_autofree char *value = segment_view_string(drain->view, label.value);
    id = journal_labels(drain->journal, translate_label(drain, label.parent, depth + 1), label.key,
                        value);
    g_hash_table_insert(drain->label_ids, GUINT_TO_POINTER(ref), GUINT_TO_POINTER(id));
    return id;
}

guint32 drain_labels_id(Drain *drain, Ref label)
{
    return translate_label(drain, label, 0);
}
