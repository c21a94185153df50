#include "formats/import/addresses.h"

#include "formats/import/mappings.h"
#include "formats/import/scan.h"

static void read_addresses(Import *import, GArray *locations)
{
    g_autoptr(Mappings) mappings = mappings_new(import);
    for (char *line; (line = source_read_line(import->source));) {
        guint64 address;
        if (!locations->len && mappings_add_line(mappings, line))
            continue;
        if (!scan_number(&line, 16, &address) || *line) {
            source_reject_line(import->source, "a hexadecimal address");
            return;
        }
        guint32 id = mappings_location(mappings, mappings_find(mappings, address), address);
        g_array_append_val(locations, id);
    }
}

Profile *profile_load_addresses(const char *path, const LoadOptions *options, GArray *locations,
                                GError **error)
{
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Source) source = source_open(path);
    Import *import = import_new(profile, source, "addresses", options);
    read_addresses(import, locations);
    import_free(import);
    if (source->error)
        g_propagate_error(error, g_steal_pointer(&source->error));
    else if (profile_complete(profile, options, error))
        return g_steal_pointer(&profile);
    return NULL;
}
