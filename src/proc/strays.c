#include "proc/strays.h"

#include "base/containers.h"

#include <unistd.h>

typedef struct {
    RamFile file;
    char *path;
} Stray;

typedef struct {
    const StraySearch *search;
    GArray *strays;
    guint64 length;
} Haul;

static void clear_stray(gpointer stray)
{
    g_free(((Stray *)stray)->path);
}

static void on_file(const RamFile *file, const char *path, gpointer data)
{
    Haul *haul = data;
    if (file->user != geteuid() || file->changed_ns < haul->search->since_ns ||
        g_hash_table_contains(haul->search->known, &file->id))
        return;
    Stray stray = {*file, g_strdup(path)};
    g_array_append_val(haul->strays, stray);
    haul->length += MIN(file->length, file->bytes);
}

static gboolean search_folder(RamDevices *devices, const StraySearch *search, const char *folder,
                              RamFileFound found, gpointer data)
{
    g_autoptr(GArray) strays = g_array_new(FALSE, FALSE, sizeof(Stray));
    g_array_set_clear_func(strays, clear_stray);
    Haul haul = {search, strays, 0};
    ram_files_under(devices, folder, on_file, &haul);
    if (distance_between(haul.length, search->written) > search->written / 4)
        return FALSE;
    foreach_value(const Stray, stray, strays)
        found(&stray->file, stray->path, data);
    return TRUE;
}

void strays_find(RamDevices *devices, StraySearch search, RamFileFound found, gpointer data)
{
    /* The tree's own first: the others may hold more files of the same time. */
    g_autoptr(GPtrArray) folders = g_ptr_array_copy(search.folders, NULL, NULL);
    g_ptr_array_set_free_func(folders, NULL);
    g_autofree char *current = g_get_current_dir();
    g_ptr_array_add(folders, current);
    g_ptr_array_add(folders, (gpointer)g_get_tmp_dir());
    g_ptr_array_add(folders, (gpointer) "/dev/shm");
    g_autoptr(GHashTable) searched = g_hash_table_new(g_str_hash, g_str_equal);
    foreach(char, folder, folders)
        if (g_hash_table_add(searched, folder) &&
            search_folder(devices, &search, folder, found, data))
            return;
}
