#include "collect/outside/remaps.h"

gboolean remaps_outdate(const Remaps *remaps, guint64 time)
{
    for (guint i = remaps->shown; i < remaps->all->len; i++)
        if (g_array_index(remaps->all, Remap, i).time <= time)
            return TRUE;
    return FALSE;
}

GArray *remaps_in_doubt(const Remaps *remaps, guint64 time)
{
    GArray *doubts = g_array_new(FALSE, FALSE, sizeof(Remap));
    for (guint i = 0; i < remaps->all->len; i++) {
        Remap remap = g_array_index(remaps->all, Remap, i);
        if (remap.time <= time ? i >= remaps->shown : i < remaps->maybe_shown)
            g_array_append_val(doubts, remap);
    }
    return doubts;
}

void remaps_forget(Remaps *remaps, guint count)
{
    g_array_remove_range(remaps->all, 0, count);
    remaps->shown -= count;
    remaps->maybe_shown -= count;
}
