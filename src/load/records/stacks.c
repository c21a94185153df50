/* Merges a file's call tree into the profile's. */
#include "base/containers.h"
#include "load/records/loader.h"

#include <stdlib.h>

/* Stands for each image's module of that kind, none of which the profile keeps. */
static Module jit_code;

void load_module(FileLoader *loader, const Assay__Module *record)
{
    loader->latest_module_id = 0;
    if (g_strcmp0(record->path, RECORDING_JIT_MODULE) == 0) {
        g_hash_table_insert(loader->modules, GUINT_TO_POINTER(record->id), &jit_code);
    } else if (record->path) {
        Module *module = profile_module(loader->profile, record->path, record->build_id,
                                        record->size, record->modified_unix_ns);
        module->is_packaged |= record->is_packaged;
        g_hash_table_insert(loader->modules, GUINT_TO_POINTER(record->id), module);
    }
}

void load_text(FileLoader *loader, const Assay__Text *record)
{
    g_hash_table_insert(loader->texts, GUINT_TO_POINTER(record->id),
                        (gpointer)profile_string(loader->profile, record->text));
}

static int by_id(const void *a, const void *b)
{
    return COMPARE(((const StackId *)a)->id, ((const StackId *)b)->id);
}

guint32 loader_stack(FileLoader *loader, guint32 id)
{
    const StackId *known = (const StackId *)loader->stacks->data;
    guint count = loader->stacks->len;
    if (id - 1 < count && known[id - 1].id == id)
        return known[id - 1].stack;
    const StackId *found =
        count ? bsearch(&(StackId){.id = id}, known, count, sizeof *known, by_id) : NULL;
    if (found)
        return found->stack;
    return profile_stack(loader->profile, 0, profile_marker(loader->profile, MARKER_LOST));
}

static void add_jit_names(FileLoader *loader, const Assay__JitNames *record)
{
    gpointer module = GUINT_TO_POINTER(record->module);
    GHashTable *names = g_hash_table_lookup(loader->jit_names, module);
    if (!names) {
        names = g_hash_table_new(wide_hash, NULL);
        g_hash_table_insert(loader->jit_names, module, names);
    }
    for (gsize i = 0; i < MIN(record->n_addresses, record->n_indexes); i++)
        if (record->indexes[i] < record->n_names)
            g_hash_table_insert(
                names, GSIZE_TO_POINTER(record->addresses[i]),
                (char *)profile_string(loader->profile, record->names[record->indexes[i]]));
}

/* Names come after the stacks that need them: a runtime may write its map only as it exits. */
static void read_jit_names(FileLoader *loader)
{
    loader->jit_names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(Reader) reader = reader_open(loader->collector->path, NULL);
    for (const Assay__Record *record; reader && (record = reader_next(reader));)
        if (record->body_case == ASSAY__RECORD__BODY_JIT_NAMES)
            add_jit_names(loader, record->jit_names);
}

/* FNV-1a. Each process has its code elsewhere, so only the name tells what is the same. */
static guint64 key_of(const char *name)
{
    guint64 hash = 0xcbf29ce484222325;
    for (; *name; name++)
        hash = (hash ^ (guint8)*name) * 0x100000001b3;
    return hash;
}

Location *profile_jit_location(Profile *profile, const char *name)
{
    Module *module = profile_module(profile, JIT_MODULE, NULL, 0, 0);
    module->has_addresses = FALSE;
    guint32 id = profile_location_id(profile, module, key_of(name));
    Location *location = profile->locations->pdata[id];
    location->address = 0;
    if (!location->frames)
        profile_name_location(profile, location, name);
    return location;
}

/* Such code has no file, so its names are in the recording. */
static Location *jit_location(FileLoader *loader, guint32 module_id, guint64 address)
{
    if (!loader->jit_names)
        read_jit_names(loader);
    GHashTable *names = g_hash_table_lookup(loader->jit_names, GUINT_TO_POINTER(module_id));
    const char *name = names ? g_hash_table_lookup(names, GSIZE_TO_POINTER(address)) : NULL;
    return name ? profile_jit_location(loader->profile, name)
                : profile_marker(loader->profile, MARKER_UNKNOWN);
}

static Location *marker_location(FileLoader *loader, guint64 address)
{
    static const char *const markers[] = {
        [ASSAY__MARKER__MARKER_UNKNOWN] = MARKER_UNKNOWN,
        [ASSAY__MARKER__MARKER_CUT] = MARKER_CUT,
        [ASSAY__MARKER__MARKER_GAP] = MARKER_GAP,
        [ASSAY__MARKER__MARKER_DROPPED] = MARKER_DROPPED,
        [ASSAY__MARKER__MARKER_ASSAY] = MARKER_ASSAY,
        [ASSAY__MARKER__MARKER_KERNEL] = MARKER_KERNEL,
        [ASSAY__MARKER__MARKER_STATIC] = MARKER_STATIC,
        [ASSAY__MARKER__MARKER_FILE_BACKED] = MARKER_FILE_BACKED,
        [ASSAY__MARKER__MARKER_INHERITED] = MARKER_INHERITED,
        [ASSAY__MARKER__MARKER_OTHER] = MARKER_OTHER,
        [ASSAY__MARKER__MARKER_TEAM] = MARKER_TEAM,
        [ASSAY__MARKER__MARKER_IDLE_TEAM] = MARKER_BETWEEN_REGIONS,
        [ASSAY__MARKER__MARKER_IO] = MARKER_IO,
        [ASSAY__MARKER__MARKER_LOCK] = MARKER_LOCK,
        [ASSAY__MARKER__MARKER_SLEEP] = MARKER_SLEEP,
        [ASSAY__MARKER__MARKER_NO_CORE] = MARKER_NO_CORE,
        [ASSAY__MARKER__MARKER_STOPPED] = MARKER_STOPPED,
        [ASSAY__MARKER__MARKER_SHARED] = MARKER_SHARED,
        [ASSAY__MARKER__MARKER_FROM_PARENT] = MARKER_FROM_PARENT,
        [ASSAY__MARKER__MARKER_HUGETLB] = MARKER_HUGETLB,
    };
    if (address < G_N_ELEMENTS(markers) && markers[address])
        return profile_marker(loader->profile, markers[address]);
    gboolean is_system = address > ASSAY__MARKER__MARKER_SYSCALL;
    guint32 id = address - (is_system ? ASSAY__MARKER__MARKER_SYSCALL : ASSAY__MARKER__MARKER_CALL);
    const char *call = g_hash_table_lookup(loader->texts, GUINT_TO_POINTER(id));
    g_autofree char *name = call ? g_strdup_printf(is_system ? "[%s]" : "%s", call) : NULL;
    return profile_marker(loader->profile, name ? name : MARKER_UNKNOWN);
}

static inline guint32 location_id(FileLoader *loader, guint32 module_id, guint64 address)
{
    if (!module_id)
        return marker_location(loader, address)->id;
    if (module_id != loader->latest_module_id)
        loader->latest_module = g_hash_table_lookup(loader->modules, GUINT_TO_POINTER(module_id));
    loader->latest_module_id = module_id;
    if (!loader->latest_module)
        return profile_marker(loader->profile, MARKER_LOST)->id;
    if (loader->latest_module == &jit_code)
        return jit_location(loader, module_id, address)->id;
    guint32 location = profile_location_id(loader->profile, loader->latest_module, address);
    recording_use(loader->recording, location);
    return location;
}

Location *loader_location(FileLoader *loader, guint32 module_id, guint64 address)
{
    guint32 id = location_id(loader, module_id, address);
    return loader->profile->locations->pdata[id];
}

void load_stacks(FileLoader *loader, const Assay__Stacks *record)
{
    GArray *known = loader->stacks;
    gsize count = MIN(record->n_parents, MIN(record->n_modules, record->n_addresses));
    for (gsize i = 0; i < count; i++) {
        guint32 id = record->first_id + i;
        if (id <= (known->len ? g_array_index(known, StackId, known->len - 1).id : 0))
            continue;
        StackNode node = {.parent =
                              record->parents[i] ? loader_stack(loader, record->parents[i]) : 0};
        node.location = location_id(loader, record->modules[i], record->addresses[i]);
        g_array_append_vals(known, &(StackId){id, profile_stack_of(loader->profile, node)}, 1);
    }
}
