/* Derives the waits and delays of those of MPI's worlds that are whole. */
#include "load/mpi_waits.h"
#include "load/passes.h"
#include "profile/mpi_worlds.h"

#define UNKNOWN_ABI "Assay does not know this MPI's handles, so it could not pair the ranks' calls"
#define RANKS_MISSING "not all ranks were recorded, so it is not known who was late"
#define MIXED "several MPI jobs ran at once, and their ranks cannot be told apart"
#define NO_SAMPLE "no message or collective was sampled in the ranks at both of its ends"

typedef struct {
    const WorldImages *members;
    GPtrArray *parties, *stuck_parts;
    GHashTable *hosts; /* name -> a number from 1 */
} World;

static void free_world(gpointer data)
{
    World *world = data;
    g_ptr_array_unref(world->parties);
    g_ptr_array_unref(world->stuck_parts);
    g_hash_table_unref(world->hosts);
    g_free(world);
}

static guint32 host_in(World *world, const Collector *collector)
{
    gpointer name = collector->host ? (gpointer)collector->host : (gpointer)collector;
    if (!g_hash_table_contains(world->hosts, name))
        g_hash_table_insert(world->hosts, name,
                            GUINT_TO_POINTER(g_hash_table_size(world->hosts) + 1));
    return lookup_uint(world->hosts, name) - 1;
}

/* Starting, ending and files take long for other reasons. */
static gboolean can_wait(const Profile *profile, guint32 stack)
{
    const Frame *call = profile_leaf(profile, stack)->frames;
    return !frame_is(call, TRAIT_MPI_SETUP) && !frame_is(call, TRAIT_MPI_IO);
}

static GArray *hand_out_parts(const Profile *profile, GHashTable *world_of)
{
    GArray *parties = g_array_sized_new(FALSE, FALSE, sizeof(Party), profile->mpi_parts->len);
    gsize sightings = 0;
    foreach_value(MpiPart, part, profile->mpi_parts) {
        Party party = {.part = part};
        if (part->sightings)
            party.sightings = &g_array_index(profile->mpi_sightings, MpiSighting, sightings);
        sightings += part->sightings;
        World *world = g_hash_table_lookup(world_of, part->image);
        if (world && part->kind != PART_STUCK) {
            const Collector *collector = part->image->process->collector;
            /* That correction is coarse, and may differ between the ranks of one host. */
            party.ahead = -(double)collector->clock_ahead_ns;
            party.host = host_in(world, collector);
            g_array_append_val(parties, party);
            g_ptr_array_add(world->parties, &g_array_index(parties, Party, parties->len - 1));
        } else if (world && can_wait(profile, part->stack)) {
            g_ptr_array_add(world->stuck_parts, part);
        }
    }
    return parties;
}

/* Returns why it cannot, or NULL. */
static const char *sample_world(const Profile *profile, World *world, GArray *calls)
{
    const MpiWorld *first = &((const Image *)world->members->images->pdata[0])->mpi;
    if (first->rank == NO_RANK)
        return UNKNOWN_ABI;
    if (world->members->is_mixed)
        return MIXED;
    if (world->members->images->len < first->size)
        return RANKS_MISSING;
    g_autoptr(GArray) operations = operations_join(world->parties);
    if (!operations->len && !world->stuck_parts->len && first->size > 1)
        return NO_SAMPLE;
    if (operations->len && g_hash_table_size(world->hosts) > 1)
        mpi_clocks_align(operations, g_hash_table_size(world->hosts));
    operations_find_calls(profile, operations, calls);
    return NULL;
}

static void withhold(Profile *profile, Process *process, gpointer reason)
{
    g_hash_table_insert(metric_of(profile, METRIC_MPI_WAIT)->unmeasured, process, reason);
    g_hash_table_insert(metric_of(profile, METRIC_MPI_DELAY)->unmeasured, process, reason);
}

/* A rank's scripts and helpers must not make it look as if a wait of 0 had been measured. */
static void withhold_around(Profile *profile, GHashTable *reasons, GHashTable *measured)
{
    foreach(Process, process, profile->processes) {
        gpointer reason = g_hash_table_lookup(reasons, process->collector);
        if (reason && !g_hash_table_contains(measured, process->collector))
            withhold(profile, process, reason);
    }
}

void derive_mpi_waits(Profile *profile)
{
    g_autoptr(GPtrArray) worlds = g_ptr_array_new_with_free_func(free_world);
    g_autoptr(GHashTable) world_of = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) all_members = profile_mpi_worlds(profile);
    foreach(const WorldImages, members, all_members) {
        World *world = APPEND_NEW(World, worlds);
        *world =
            (World){members, g_ptr_array_new(), g_ptr_array_new(), g_hash_table_new(NULL, NULL)};
        foreach(Image, image, members->images)
            g_hash_table_insert(world_of, image, world);
    }
    g_autoptr(GArray) parties = hand_out_parts(profile, world_of);

    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(SampledCall));
    g_autoptr(GPtrArray) stuck_parts = g_ptr_array_new();
    g_autoptr(GHashTable) reasons = g_hash_table_new(NULL, NULL); /* by Collector */
    g_autoptr(GHashTable) measured = g_hash_table_new(NULL, NULL);
    foreach(World, world, worlds) {
        gpointer reason = (gpointer)sample_world(profile, world, calls);
        if (!reason)
            g_ptr_array_extend(stuck_parts, world->stuck_parts, NULL, NULL);
        foreach(const Image, image, world->members->images) {
            g_hash_table_insert(reason ? reasons : measured, image->process->collector, reason);
            if (reason)
                withhold(profile, image->process, reason);
        }
    }
    withhold_around(profile, reasons, measured);
    if (g_hash_table_size(measured)) {
        metric_of(profile, METRIC_MPI_WAIT)->estimated = TRUE;
        metric_of(profile, METRIC_MPI_DELAY)->estimated = TRUE;
        waits_estimate(profile, calls, stuck_parts);
        delays_charge(profile, calls, parties);
    }
    g_free(g_array_steal(profile->mpi_parts, NULL));
    g_free(g_array_steal(profile->mpi_sightings, NULL));
}
