#include "collect/folder/parts.h"

#include "base/containers.h"
#include "recording/reader.h"
#include "symbols/elf/extract.h"

#include <glib/gstdio.h>

#define DATA_PATTERN                                                                   \
    "^[\\w-]+\\..+\\.(?:x|\\d+)\\.\\d+\\" RECORDING_SUFFIX "(?:" RECORDING_XML_PATTERN \
    "|\\" RECORDING_SYSCALLS_SUFFIX ")?$"

typedef struct {
    const OwnLaunch *own;
    GRegex *data;
    GPtrArray *paths;
} RunSearch;

static gboolean is_real_folder(const char *path)
{
    return !g_file_test(path, G_FILE_TEST_IS_SYMLINK) && g_file_test(path, G_FILE_TEST_IS_DIR);
}

/* Takes over `path`. */
static void add_tree(GPtrArray *paths, char *path)
{
    g_autoptr(GDir) listing = is_real_folder(path) ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        add_tree(paths, g_build_filename(path, name, NULL));
    g_ptr_array_add(paths, path);
}

static gboolean is_written_since(const char *path, struct timespec start)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (status.st_mtim.tv_sec != start.tv_sec ? status.st_mtim.tv_sec > start.tv_sec
                                                  : status.st_mtim.tv_nsec > start.tv_nsec);
}

/*
 * Adds one recording's files, and returns whether there is one to remove. A launch with our own id
 * came before ours in each rank, and keeps its rank files: without them, the ranks of the next such
 * launch would disagree on which folder is free.
 */
static gboolean add_recording(RunSearch *search, const char *folder, gboolean has_own_id)
{
    guint known = search->paths->len;
    gboolean has_data = FALSE, is_newer = FALSE;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_regex_match(search->data, name, 0, NULL)) {
            has_data = TRUE;
            is_newer |= search->own->folder && is_written_since(path, search->own->start);
            g_ptr_array_add(search->paths, g_steal_pointer(&path));
        } else if (extract_has_name(name)) {
            g_ptr_array_add(search->paths, g_steal_pointer(&path));
        } else if (rank_files_have_name(name) && !has_own_id) {
            add_tree(search->paths, g_steal_pointer(&path));
        }
    }
    if (has_data)
        g_ptr_array_add(search->paths, g_build_filename(folder, RECORDING_NAMES_FILE, NULL));
    if (is_newer && !has_own_id)
        g_ptr_array_set_size(search->paths, (int)known);
    return has_data;
}

GPtrArray *other_runs_list(const char *parent, const OwnLaunch *own)
{
    g_autoptr(GRegex) data = g_regex_new(DATA_PATTERN, G_REGEX_RAW, 0, NULL);
    RunSearch search = {own, data, g_ptr_array_new_with_free_func(g_free)};
    gboolean has_run = add_recording(&search, parent, FALSE);
    g_autofree char *own_name = own->folder ? g_path_get_basename(own->folder) : NULL;
    g_autofree char *own_stem = g_strconcat(RECORDING_LAUNCH_PREFIX, own->run_id, NULL);
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        if (!g_str_has_prefix(name, RECORDING_LAUNCH_PREFIX) || !is_real_folder(path))
            continue;
        gboolean has_own_id = own_name && g_str_has_prefix(name, own_stem) &&
                              (!name[strlen(own_stem)] || name[strlen(own_stem)] == '.');
        if (has_own_id && strverscmp(name, own_name) >= 0)
            continue;
        guint known = search.paths->len;
        has_run |= add_recording(&search, path, has_own_id);
        if (search.paths->len > known)
            g_ptr_array_add(search.paths, g_steal_pointer(&path));
    }
    if (!has_run)
        g_ptr_array_set_size(search.paths, 0);
    return search.paths;
}

void other_runs_remove(gpointer list)
{
    g_autoptr(GPtrArray) paths = list;
    foreach(const char, path, paths)
        g_remove(path);
}
