/* Keeps a file's sample of MPI's operations, for load/mpi_join.c to join with other ranks'. */
#include "base/containers.h"
#include "load/records/loader.h"

/* Keeps a damaged file's weights in range. */
#define LEAST_CHANCE 1e-15

static void load_call(FileLoader *loader, const Assay__MpiParts__Part *stored, MpiPart *part)
{
    part->from_ns = part->to_ns = part->posted_ns;
    if (!stored->has_thread || !stored->has_from_ns || !stored->has_to_ns ||
        stored->to_ns < stored->from_ns)
        return;
    part->thread = loader_thread(loader, stored->thread)->thread->index;
    part->stack = stored->stack ? loader_stack(loader, stored->stack) : 0;
    part->labels = loader_labels(
        loader, &(Assay__Values){.labels = stored->labels, .context = stored->context});
    part->from_ns = (double)loader_time(loader, stored->from_ns);
    part->to_ns = (double)loader_time(loader, stored->to_ns);
}

static void load_approach(FileLoader *loader, const Assay__MpiParts__Part *stored, MpiPart *part)
{
    if (!stored->has_posting_thread && !stored->has_thread)
        return;
    part->poster =
        loader_thread(loader, stored->has_posting_thread ? stored->posting_thread : stored->thread)
            ->thread;
    if (!stored->has_since_ns)
        return;
    part->since_ns = (double)loader_time(loader, MIN(stored->since_ns, stored->posted_ns));
    for (; part->sightings < stored->n_doing_stacks; part->sightings++) {
        MpiSighting sighting = {part->poster->index,
                                loader_stack(loader, stored->doing_stacks[part->sightings])};
        g_array_append_val(loader->profile->mpi_sightings, sighting);
    }
}

void load_mpi_parts(FileLoader *loader, const Assay__MpiParts *record)
{
    const Image *image = loader_image(loader, record->image)->image;
    for (gsize i = 0; i < record->n_parts; i++) {
        const Assay__MpiParts__Part *stored = record->parts[i];
        if ((guint)stored->kind >= PART_STUCK || !(stored->chance >= LEAST_CHANCE))
            continue;
        MpiPart part = {.operations = MAX(stored->operations, 1),
                        .members = stored->members,
                        .kind = (PartKind)stored->kind,
                        .is_root = stored->is_root != 0,
                        .image = image,
                        .key = stored->key,
                        .bytes = PB_FIGURE(stored, bytes),
                        .chance = MIN(stored->chance, 1),
                        .since_ns = -1,
                        .sample_ns = (double)loader->cpu_period_ns,
                        .posted_ns = (double)loader_time(loader, stored->posted_ns)};
        load_call(loader, stored, &part);
        load_approach(loader, stored, &part);
        g_array_append_val(loader->profile->mpi_parts, part);
    }
}

void load_stuck_calls(FileLoader *loader, const Assay__MpiState *state)
{
    const Image *image = loader_image(loader, state->image)->image;
    for (guint i = loader->stuck_calls->len; i-- > 0;)
        if (g_array_index(loader->stuck_calls, MpiPart, i).image == image)
            g_array_remove_index_fast(loader->stuck_calls, i);
    for (gsize i = 0; i < state->n_calls; i++) {
        const Assay__MpiState__Call *call = state->calls[i];
        MpiPart part = {.thread = loader_thread(loader, call->thread)->thread->index,
                        .stack = loader_stack(loader, call->stack),
                        .kind = PART_STUCK,
                        .image = image,
                        .from_ns = (double)loader_time(loader, call->since_ns)};
        g_array_append_val(loader->stuck_calls, part);
    }
}

void stuck_calls_finish(FileLoader *loader)
{
    foreach_value(MpiPart, part, loader->stuck_calls) {
        part->to_ns = (double)MIN(part->image->end_ns, loader->collector->last_ns);
        /* An image that reached MPI_Finalize came back from what it called before. */
        if (part->stack && part->image->mpi.finalize_start_ns == NOT_MEASURED)
            g_array_append_val(loader->profile->mpi_parts, *part);
    }
}
