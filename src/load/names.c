#include "load/names.h"

#include "base/containers.h"
#include "load/name_cache.h"
#include "load/source_versions.h"
#include "recording/reader.h"
#include "symbols/elf/extract.h"
#include "symbols/names/function_name.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Each thread may hold a large binary's debug information. */
#define MAX_THREADS 8

/* What one recording needs from one module. */
typedef struct {
    Module *module;
    const char *folder; /* the recording's, or NULL */
    NameTable *table;
    GPtrArray *stand_ins; /* the paths that may be this module */
    GPtrArray *locations;
    GArray *addresses; /* that are to be resolved */
    gboolean is_openmp, counts_calls, resolved;
    GError *error;
    char *warning; /* about its debug information */
} Lookup;

static void free_lookup(gpointer data)
{
    Lookup *lookup = data;
    g_ptr_array_unref(lookup->locations);
    g_array_unref(lookup->addresses);
    g_clear_error(&lookup->error);
    g_free(lookup->warning);
    g_free(lookup);
}

static BinaryIdentity identity_of(const Module *module)
{
    return (BinaryIdentity){module->path, module->build_id, module->size, module->modified_unix_ns};
}

static int by_module(gconstpointer a, gconstpointer b)
{
    return strcmp((*(Lookup *const *)a)->module->key, (*(Lookup *const *)b)->module->key);
}

static int by_address(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(Location *const *)a)->address, (*(Location *const *)b)->address);
}

/* `assay run` asks no server, so what it could not give lines may still get them. */
static gboolean may_gain_by_download(const Lookup *lookup, const BinarySearch *search)
{
    if (!lookup->module->build_id || !binary_search_downloads(search))
        return FALSE;
    foreach(const Location, location, lookup->locations) {
        const GArray *cached = name_table_get(lookup->table, location->address);
        if (cached && g_array_index(cached, SourceFrame, 0).file)
            return FALSE;
    }
    return TRUE;
}

static void choose_addresses(Lookup *lookup, const NameOptions *options)
{
    gboolean again = options->resolve_again || may_gain_by_download(lookup, &options->search.elf) ||
                     (!options->kept && lookup->table->is_provisional);
    g_ptr_array_sort(lookup->locations, by_address);
    foreach(const Location, location, lookup->locations)
        if (again || !name_table_get(lookup->table, location->address))
            g_array_append_val(lookup->addresses, location->address);
}

static GPtrArray *plan_lookups(const Profile *profile, const Recording *recording, NameCache *cache,
                               const NameOptions *options)
{
    GPtrArray *lookups = g_ptr_array_new_with_free_func(free_lookup);
    g_autoptr(GHashTable) of_module = g_hash_table_new(NULL, NULL);
    gboolean counts_calls = FALSE;
    foreach(const Collector, collector, recording->collectors)
        counts_calls |= collector->counts_calls;
    foreach(Location, location, profile->locations) {
        if (!recording_uses(recording, location_index))
            continue;
        Lookup *lookup = g_hash_table_lookup(of_module, location->module);
        if (!lookup) {
            BinaryIdentity identity = identity_of(location->module);
            g_hash_table_insert(of_module, location->module, lookup = APPEND_NEW(Lookup, lookups));
            lookup->module = location->module;
            lookup->folder = recording->folder;
            lookup->is_openmp = module_role(location->module) == ROLE_OPENMP;
            lookup->counts_calls = counts_calls;
            lookup->table = name_cache_table(cache, &identity);
            lookup->locations = g_ptr_array_new();
            lookup->addresses = g_array_new(FALSE, FALSE, sizeof(guint64));
        }
        g_ptr_array_add(lookup->locations, location);
    }
    g_ptr_array_sort(lookups, by_module);
    foreach(Lookup, planned, lookups)
        choose_addresses(planned, options);
    return lookups;
}

static int detail_of(const SourceFrame *frame)
{
    return 2 * (frame->file != NULL) + !name_facts(frame->name).is_unnamed;
}

/* A stripped copy of a binary must not undo what the original gave. */
static void keep_if_no_worse(gsize index, const SourceFrame *frames, gsize count, gpointer data)
{
    Lookup *lookup = data;
    guint64 address = g_array_index(lookup->addresses, guint64, index);
    const GArray *cached = name_table_get(lookup->table, address);
    if (!cached || detail_of(frames) >= detail_of((const SourceFrame *)cached->data))
        name_table_set(lookup->table, address, frames, count);
}

/* For each of `paths`: its build ID, or NULL. */
static GPtrArray *build_ids_of(char **paths)
{
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    for (; paths && *paths; paths++) {
        ElfOutline outline = {0};
        int fd = open(*paths, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        gboolean is_read = fd >= 0 && elf_outline_read(fd, &outline);
        g_ptr_array_add(ids, is_read ? g_strdup(outline.build_id) : NULL);
        elf_outline_clear(&outline);
        if (fd >= 0)
            close(fd);
    }
    return ids;
}

/*
 * A run hands over each of its binaries, and to try all for each module would take too long. One
 * of the module's name stays for the sake of the message. The recording's extracts come last.
 */
static void choose_stand_ins(Lookup *lookup, char **paths, const GPtrArray *build_ids)
{
    BinaryIdentity identity = identity_of(lookup->module);
    lookup->stand_ins = g_ptr_array_new_with_free_func(g_free);
    foreach(const char, id, build_ids)
        if (!id || !identity.build_id || g_str_equal(id, identity.build_id) ||
            g_str_has_suffix(paths[id_index], lookup->module->name))
            g_ptr_array_add(lookup->stand_ins, g_strdup(paths[id_index]));
    for (int is_debug_file = 0; lookup->folder && is_debug_file <= 1; is_debug_file++) {
        g_autofree char *name = extract_name(&identity, is_debug_file);
        g_ptr_array_add(lookup->stand_ins, g_build_filename(lookup->folder, name, NULL));
    }
    g_ptr_array_add(lookup->stand_ins, NULL);
}

static void resolve(gpointer data, gpointer shared_search)
{
    Lookup *lookup = data;
    g_autoptr(GPtrArray) stand_ins = g_steal_pointer(&lookup->stand_ins);
    BinarySearch search = *(const BinarySearch *)shared_search;
    search.binaries = (char **)stand_ins->pdata;
    BinaryIdentity identity = identity_of(lookup->module);
    g_autoptr(Binary) binary = binary_open(&identity, &search, &lookup->error);
    if (!binary)
        return;
    const guint64 *addresses = (const guint64 *)lookup->addresses->data;
    binary_resolve(binary, addresses, lookup->addresses->len, keep_if_no_worse, lookup);
    for (guint i = 0; i < lookup->addresses->len; i++) {
        if (lookup->is_openmp && binary_spins_at(binary, addresses[i]))
            name_table_add_facts(lookup->table, addresses[i], CODE_SPINS);
        if (lookup->counts_calls && binary_is_part_at(binary, addresses[i]))
            name_table_add_facts(lookup->table, addresses[i], CODE_IS_PART);
    }
    source_versions_date(lookup->table, binary);
    lookup->resolved = TRUE;
    lookup->warning = g_strdup(binary_warning(binary));
    lookup->table->is_provisional = lookup->warning != NULL;
}

/* Returns whether anything was resolved. */
static gboolean resolve_all(GPtrArray *lookups, const BinarySearch *search)
{
    /* A job at its limit of processes cannot start threads, and still deserves its names. */
    g_autoptr(GError) error = NULL;
    GThreadPool *pool = NULL;
    g_autoptr(GPtrArray) build_ids = build_ids_of(search->binaries);
    foreach(Lookup, lookup, lookups) {
        if (!lookup->addresses->len)
            continue;
        choose_stand_ins(lookup, search->binaries, build_ids);
        if (!pool && !error)
            pool = g_thread_pool_new(resolve, (gpointer)search,
                                     MIN(g_get_num_processors(), MAX_THREADS), TRUE, &error);
        if (error)
            resolve(lookup, (gpointer)search);
        else
            g_thread_pool_push(pool, lookup, NULL);
    }
    if (pool)
        g_thread_pool_free(pool, FALSE, TRUE);
    foreach(const Lookup, lookup, lookups)
        if (lookup->resolved)
            return TRUE;
    return FALSE;
}

static void give_frames(Profile *profile, Location *location, const GArray *found)
{
    Frame *frame = profile_add_frames(profile, location, found->len);
    for (guint i = 0; i < found->len; i++, frame++) {
        const SourceFrame *source = &g_array_index(found, SourceFrame, i);
        frame->name = profile_string(profile, source->name);
        frame->full_name = profile_string(profile, source->full_name);
        frame->linkage_name = profile_string(profile, source->linkage_name);
        frame->file = profile_source_path(profile, source->file);
        frame->line = source->line;
        frame->declared_file = profile_source_path(profile, source->declared_file);
        frame->declared_line = source->declared_line;
    }
}

/* Adds to `problems` why modules could not be read. */
static void name_recording(Profile *profile, const Recording *recording, const NameOptions *options,
                           GHashTable *problems)
{
    /* Another tool's file has no folder, and so no cache. */
    g_autofree char *path = recording->folder && !options->kept
                                ? g_build_filename(recording->folder, RECORDING_NAMES_FILE, NULL)
                                : NULL;
    gboolean damaged;
    g_autoptr(NameCache) stored = name_cache_read(path, &damaged);
    NameCache *cache = options->kept ? options->kept : stored;
    if (damaged)
        profile_warn(profile, "damaged",
                     "%s is damaged; the names that it lost are looked up in the binaries", path);
    g_autoptr(GPtrArray) lookups = plan_lookups(profile, recording, cache, options);
    /* Names without lines would keep a later report from looking for the lines. */
    if (resolve_all(lookups, &options->search.elf) && path && !options->search.elf.skips_lines) {
        foreach(const Lookup, lookup, lookups)
            if (lookup->resolved)
                source_versions_take(lookup->table, recording, lookup->addresses);
        name_cache_write(cache, path, ((const Collector *)recording->collectors->pdata[0])->path);
    }

    foreach(const Lookup, lookup, lookups) {
        g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
        foreach(Location, location, lookup->locations) {
            const GArray *found = name_table_get(lookup->table, location->address);
            if (found && !location->frames)
                give_frames(profile, location, found);
            for (guint i = 0; found && i < found->len; i++) {
                const char *file = g_array_index(found, SourceFrame, i).file;
                if (file && g_hash_table_add(files, (gpointer)file))
                    source_versions_add(profile, lookup->table, file);
            }
            location->facts |= name_table_facts(lookup->table, location->address);
        }
        if (lookup->warning)
            profile_note(profile, "bad-debug-info", "%s", lookup->warning);
        if (lookup->error)
            g_hash_table_insert(problems, lookup->module, g_strdup(lookup->error->message));
    }
}

void profile_resolve_names(Profile *profile, const NameOptions *options)
{
    g_autoptr(GHashTable) problems = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    foreach(const Recording, recording, profile->recordings)
        name_recording(profile, recording, options, problems);

    foreach(Location, location, profile->locations) {
        if (location->frames)
            continue;
        g_autofree char *name = g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x",
                                                location->module->name, location->address);
        profile_name_location(profile, location, name);
        const char *problem = g_hash_table_lookup(problems, location->module);
        if (problem)
            profile_warn(profile, "missing-binary", "no names for %s: %s", location->module->name,
                         problem);
    }
    source_versions_add_lines(profile);
}
