#include "profile/mpi_worlds.h"

#include "base/containers.h"

static void free_world(gpointer world)
{
    g_ptr_array_unref(((WorldImages *)world)->images);
    g_free(world);
}

static int by_launch(const Image *a, const Image *b)
{
    int order = COMPARE(a->mpi.size, b->mpi.size);
    return order ? order : g_strcmp0(a->mpi.launch, b->mpi.launch);
}

static int by_launch_and_time(gconstpointer left, gconstpointer right)
{
    const Image *a = *(Image *const *)left, *b = *(Image *const *)right;
    int order = by_launch(a, b);
    return order ? order : COMPARE(a->mpi.init_end_ns, b->mpi.init_end_ns);
}

/* Where nothing names the launch, a rank that comes again begins the next world. */
static void add_worlds(const Recording *recording, GPtrArray *worlds)
{
    g_autoptr(GPtrArray) images = g_ptr_array_new();
    foreach(const Collector, collector, recording->collectors)
        foreach(const Process, process, collector->processes)
            foreach(Image, image, process->images)
                if (image->mpi.is_started)
                    g_ptr_array_add(images, image);
    g_ptr_array_sort(images, by_launch_and_time);
    g_autoptr(GHashTable) by_rank = g_hash_table_new(NULL, NULL);
    WorldImages *world = NULL;
    foreach(Image, image, images) {
        gpointer rank = GSIZE_TO_POINTER(image->mpi.rank);
        gboolean is_same_launch = world && !by_launch(world->images->pdata[0], image);
        const Image *twin = is_same_launch ? g_hash_table_lookup(by_rank, rank) : NULL;
        if (!is_same_launch || twin) {
            gboolean is_mixed =
                twin && MIN(twin->end_ns, twin->mpi.finalize_start_ns) > image->mpi.init_end_ns;
            if (is_mixed)
                world->is_mixed = TRUE;
            world = APPEND_NEW(WorldImages, worlds);
            *world = (WorldImages){g_ptr_array_new(), is_mixed};
            g_hash_table_remove_all(by_rank);
        }
        g_hash_table_insert(by_rank, rank, image);
        g_ptr_array_add(world->images, image);
    }
}

GPtrArray *profile_mpi_worlds(const Profile *profile)
{
    GPtrArray *worlds = g_ptr_array_new_with_free_func(free_world);
    foreach(const Recording, recording, profile->recordings)
        add_worlds(recording, worlds);
    return worlds;
}
