#include "symbols/shares.h"

#include "base/containers.h"

#include <dwarf.h>

static void share_free(gpointer data)
{
    Share *share = data;
    g_array_unref(share->addresses);
    g_array_unref(share->indexes);
    g_clear_pointer(&share->frames, g_array_unref);
    g_clear_pointer(&share->frame_counts, g_array_unref);
    g_free(share);
}

static Share *add_share(GPtrArray *shares, const DwarfFile *file, Dwarf_Die *unit)
{
    Share *share = APPEND_NEW(Share, shares);
    share->unit = dwarf_dieoffset(unit);
    share->addresses = g_array_new(FALSE, FALSE, sizeof(guint64));
    share->indexes = g_array_new(FALSE, FALSE, sizeof(gsize));
    Dwarf_Off start = share->unit - dwarf_cuoffset(unit), end;
    if (dwarf_nextcu(file->dwarf, start, &end, NULL, NULL, NULL, NULL) == 0)
        share->unit_size = end - start;
    return share;
}

/* Returns how many addresses the unit took. */
static gsize claim(GPtrArray *shares, const DwarfFile *file, Dwarf_Die *unit,
                   const guint64 *addresses, gsize count, Share **owners)
{
    Share *share = NULL;
    gsize taken = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;) {
        if (!elf_file_has_code_at(file->file, start))
            continue;
        for (gsize i = addresses_below(addresses, count, start); i < count && addresses[i] < end;
             i++) {
            if (owners[i])
                continue;
            owners[i] = share = share ? share : add_share(shares, file, unit);
            taken++;
        }
    }
    return taken;
}

/*
 * It asks the units themselves, as Clang writes no .debug_aranges. Of several that claim an inline
 * function, the linker has kept the first one's code.
 */
GPtrArray *shares_find(const DwarfFile *file, const guint64 *addresses, gsize count, Share **owners)
{
    GPtrArray *shares = g_ptr_array_new_with_free_func(share_free);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    gsize left = count;
    while (left && dwarf_get_units(file->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
        if (die.addr && dwarf_tag(&die) != DW_TAG_type_unit)
            left -= claim(shares, file, &die, addresses, count, owners);
    for (gsize i = 0; i < count; i++) {
        if (owners[i]) {
            g_array_append_val(owners[i]->addresses, addresses[i]);
            g_array_append_val(owners[i]->indexes, i);
        }
    }
    return shares;
}
