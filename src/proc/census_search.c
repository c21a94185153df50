#include "proc/census_parts.h"
#include "proc/strays.h"

#include <unistd.h>

#define AGENT_SEGMENT "/memfd:assay (deleted)"

typedef struct {
    Census *census;
    pid_t pid;
    guint64 added; /* the most that the tree can have put into files */
} Finder;

HeldFile *census_file(Census *census, RamFileId id)
{
    HeldFile *held = g_hash_table_lookup(census->files, &id);
    if (!held) {
        held = g_new(HeldFile, 1);
        *held = (HeldFile){.id = id, .claim = -1};
        g_hash_table_insert(census->files, &held->id, held);
    }
    return held;
}

/* `path` may be NULL, and the finder's pid 0. */
static void reach(const Finder *finder, const RamFile *file, const char *path)
{
    Census *census = finder->census;
    HeldFile *held = census_file(census, file->id);
    if (held->now.is_reached)
        return;
    gboolean is_changed = file->changed_ns >= census->start_unix_ns;
    if (!held->was_reached && file->born_ns < census->start_unix_ns) {
        /* Another rank may have started first, and have made it. */
        held->bytes = held->before = is_changed && census->job ? 0 : file->bytes;
        held->unsettled = is_changed ? held->before : 0;
        held->before = excess_of(held->before, is_changed ? finder->added : 0);
    } else if (held->unsettled) {
        held->before = MIN(held->before, excess_of(held->unsettled, finder->added));
        held->unsettled = 0;
    }
    census->grown += excess_of(file->bytes, held->bytes);
    held->bytes = file->bytes;
    held->before = MIN(held->before, file->bytes);
    held->was_reached = held->now.is_reached = TRUE;
    held->holder = finder->pid ? finder->pid : held->holder;
    if (path && file->is_linked && path != held->path) {
        g_free(held->path);
        held->path = g_strdup(path);
    }
}

static void on_open_file(const RamFile *file, const char *descriptor, gpointer finder)
{
    g_autofree char *path = file->is_linked ? g_file_read_link(descriptor, NULL) : NULL;
    reach(finder, file, path);
}

static gboolean reach_at(const Finder *finder, RamFileId id, const char *path, gboolean is_lasting)
{
    RamFile file;
    if (!ram_file_at(finder->census->devices, finder->pid ? finder->pid : getpid(), path, &file) ||
        !ids_equal(&file.id, &id))
        return FALSE;
    reach(finder, &file, is_lasting ? path : NULL);
    return TRUE;
}

static void add_mapping(const Finder *finder, const RamMapping *mapping)
{
    HeldFile *held = census_file(finder->census, owner_of(mapping));
    gboolean is_first = !held->now.is_mapped;
    if (is_first || held->mapper != finder->pid)
        held->mapper_rss = held->mapper_shared_huge = 0;
    held->mapper = finder->pid;
    held->mapper_rss += mapping->rss;
    held->mapper_shared_huge += mapping->is_huge ? mapping->rss - mapping->pss : 0;
    held->now.is_mapped = TRUE;
    held->now.pss += mapping->pss;
    held->now.weight += weight_of(mapping);
    held->now.most_rss = MAX(held->now.most_rss, held->mapper_rss);
    held->now.most_shared_huge = MAX(held->now.most_shared_huge, held->mapper_shared_huge);
    if (!is_first || held->now.is_reached)
        return;
    held->holder = finder->pid;
    /* The link is for the privileged. Ranks do without, and so divide their windows evenly. */
    g_autofree char *link =
        g_strdup_printf("/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
                        finder->pid, mapping->start, mapping->end);
    if (!reach_at(finder, held->id, mapping->path, TRUE) && !finder->census->job)
        reach_at(finder, held->id, link, FALSE);
}

/* For all we can tell, those that are closed to us map the same pages. */
static GArray *guess_mappings(const WatchedProcess *process)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(RamMapping));
    guint64 bytes = mapped_by(process) + process->memory.huge;
    RamMapping all = {.path = (char *)"", .rss = bytes, .is_huge = TRUE};
    return g_array_append_val(mappings, all);
}

static GArray *read_mappings(RamDevices *devices, const WatchedProcess *process)
{
    pid_t thread = proc_live_thread(process->pid, &process->stat);
    g_autofree char *smaps = proc_read(thread, "smaps", NULL);
    if (!smaps && proc_is_closed(&process->stat))
        return guess_mappings(process);
    GArray *mappings = ram_mappings_parse(devices, thread, smaps ? smaps : "");
    for (guint i = mappings->len; i-- > 0;)
        if (g_str_equal(g_array_index(mappings, RamMapping, i).path, AGENT_SEGMENT))
            g_array_remove_index_fast(mappings, i);
    return mappings;
}

void census_list_mappings(Census *census, const Watcher *watcher)
{
    foreach(const WatchedProcess, process, watcher->processes)
        if (mapped_by(process) || process->memory.huge)
            g_hash_table_insert(census->mappings, GINT_TO_POINTER(process->pid),
                                read_mappings(census->devices, process));
}

static void find_segments(Finder finder, const Watcher *watcher)
{
    g_autoptr(GArray) segments = ram_sysv_segments();
    foreach_value(const SysvSegment, segment, segments) {
        finder.pid = watcher_find(watcher, segment->creator) ? segment->creator : 0;
        if (finder.pid || g_hash_table_contains(finder.census->files, &segment->file.id))
            reach(&finder, &segment->file, NULL);
    }
}

static void on_stray(const RamFile *file, const char *path, gpointer finder)
{
    reach(finder, file, path);
}

/* Also since the census before the last, whose count of written bytes was older than its search. */
static void find_strays(Finder finder, guint64 written)
{
    Census *census = finder.census;
    for (gsize i = 0; census->start_unix_ns && i < G_N_ELEMENTS(census->marks); i++) {
        Mark mark = census->marks[i];
        guint64 unplaced =
            excess_of(written, mark.written + mark.ahead + (census->grown - mark.grown));
        if (unplaced < LEAST_CHANGE)
            continue;
        g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GList) files = g_hash_table_get_values(census->files);
        for (GList *link = files; link; link = link->next)
            if (((HeldFile *)link->data)->path)
                g_ptr_array_add(folders, g_path_get_dirname(((HeldFile *)link->data)->path));
        strays_find(census->devices, (StraySearch){census->files, folders, mark.unix_ns, unplaced},
                    on_stray, &finder);
    }
}

static void search_processes(Finder finder, const Watcher *watcher)
{
    foreach(const WatchedProcess, process, watcher->processes) {
        if (!process->memory.vsize)
            continue;
        finder.pid = process->pid;
        ram_files_open_in(finder.census->devices, proc_live_thread(process->pid, &process->stat),
                          on_open_file, &finder);
        const GArray *mappings =
            g_hash_table_lookup(finder.census->mappings, GINT_TO_POINTER(process->pid));
        for (guint i = 0; mappings && i < mappings->len; i++)
            add_mapping(&finder, &g_array_index(mappings, RamMapping, i));
    }
}

void census_search(Census *census, const Watcher *watcher, guint64 written, guint64 mapped)
{
    Finder finder = {census, 0, written + mapped};
    GHashTableIter all;
    gpointer value;
    for (g_hash_table_iter_init(&all, census->files); g_hash_table_iter_next(&all, NULL, &value);)
        memset(&((HeldFile *)value)->now, 0, sizeof((HeldFile *)value)->now);

    search_processes(finder, watcher);
    for (g_hash_table_iter_init(&all, census->files); g_hash_table_iter_next(&all, NULL, &value);) {
        HeldFile *held = value;
        if (!held->now.is_reached && held->path && !reach_at(&finder, held->id, held->path, TRUE))
            g_clear_pointer(&held->path, g_free);
    }
    find_segments(finder, watcher);
    find_strays(finder, written);
}
