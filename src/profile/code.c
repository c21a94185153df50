/* Adds modules, locations, stacks and labels to a profile, each of them once. */
#include "base/containers.h"
#include "profile/profile.h"

char *module_key(const char *path, const char *build_id, guint64 size, gint64 modified_unix_ns)
{
    if (build_id && *build_id)
        return g_strconcat(build_id, " ", path, NULL);
    return g_strdup_printf("%" G_GUINT64_FORMAT "@%" G_GINT64_FORMAT " %s", size, modified_unix_ns,
                           path);
}

Module *profile_module(Profile *profile, const char *path, const char *build_id, guint64 size,
                       gint64 modified_unix_ns)
{
    g_autofree char *key_text = module_key(path, build_id, size, modified_unix_ns);
    const char *key = profile_string(profile, key_text);
    Module *module = g_hash_table_lookup(profile->modules, key);
    if (module)
        return module;
    g_autofree char *name = g_path_get_basename(path);
    module = g_new(Module, 1);
    *module = (Module){
        .path = profile_string(profile, path),
        .name = profile_string(profile, name),
        .build_id = build_id && *build_id ? profile_string(profile, build_id) : NULL,
        .size = size,
        .modified_unix_ns = modified_unix_ns,
        .key = key,
        .has_addresses = TRUE,
    };
    g_hash_table_insert(profile->modules, (gpointer)key, module);
    return module;
}

Location *profile_add_location(Profile *profile, Module *module, guint64 address)
{
    Location *location = APPEND_NEW(Location, profile->locations);
    *location = (Location){.id = profile->locations->len - 1, .module = module, .address = address};
    return location;
}

guint32 profile_location_id(Profile *profile, Module *module, guint64 address)
{
    guint32 *id = id_table_at(&module->locations, address);
    if (!*id) /* 0 is taken, by [hidden] */
        *id = profile_add_location(profile, module, address)->id;
    return *id;
}

static Location *name_only(Profile *profile, gboolean is_label, const char *name)
{
    GHashTable *known = is_label ? profile->label_values : profile->markers;
    Location *location = g_hash_table_lookup(known, name);
    if (!location) {
        location = profile_add_location(profile, NULL, 0);
        location->is_label = is_label;
        profile_name_location(profile, location, name);
        g_hash_table_insert(known, (gpointer)location->frames->name, location);
    }
    return location;
}

Location *profile_marker(Profile *profile, const char *name)
{
    return name_only(profile, FALSE, name);
}

guint64 profile_label_number(const Profile *profile, guint32 labels, LabelId id)
{
    const char *text = profile_label_text(profile, labels, id);
    guint64 number;
    return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, &number, NULL)
               ? number
               : NOT_MEASURED;
}

Location *profile_label_value(Profile *profile, const char *name)
{
    return name_only(profile, TRUE, name);
}

Frame *profile_add_frames(Profile *profile, Location *location, guint32 count)
{
    location->frames = g_new(Frame, count);
    location->frame_count = count;
    for (guint32 i = 0; i < count; i++)
        location->frames[i] = (Frame){.id = profile->frame_count++, .location = location};
    return location->frames;
}

void profile_name_location(Profile *profile, Location *location, const char *name)
{
    Frame *frame = profile_add_frames(profile, location, 1);
    frame->name = frame->full_name = frame->linkage_name = profile_string(profile, name);
}

guint32 profile_stack_of(Profile *profile, StackNode node)
{
    /* Most nodes come right after their parent. Those are found there, and are not in the index. */
    guint32 next = node.parent + 1;
    if (next == profile->nodes->len)
        g_array_append_val(profile->nodes, node);
    StackNode found = profile_node(profile, next);
    if (found.parent == node.parent && found.location == node.location)
        return next;

    guint32 *stack = id_table_at(&profile->node_index, id_pair(node.parent, node.location));
    if (!*stack)
        *stack = g_array_append_val(profile->nodes, node)->len - 1;
    return *stack;
}

guint32 profile_stack(Profile *profile, guint32 parent, const Location *leaf)
{
    return profile_stack_of(profile, (StackNode){parent, leaf->id});
}

guint32 profile_labels(Profile *profile, LabelSet set)
{
    g_autoptr(GBytes) key = g_bytes_new(&set, sizeof set);
    guint32 number = lookup_uint(profile->label_index, key);
    if (!number) {
        number = g_array_append_val(profile->label_sets, set)->len;
        g_hash_table_insert(profile->label_index, g_steal_pointer(&key), GUINT_TO_POINTER(number));
    }
    return number - 1;
}

guint32 profile_add_label(Profile *profile, guint32 labels, LabelId id, const char *value)
{
    if (!value)
        return labels;
    LabelSet set = g_array_index(profile->label_sets, LabelSet, labels);
    set.stacks[id] = profile_stack(profile, set.stacks[id], profile_label_value(profile, value));
    return profile_labels(profile, set);
}
