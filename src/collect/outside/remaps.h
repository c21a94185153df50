/*
 * Samples wait in their rings, but /proc shows only the mappings of now. The kernel's records of
 * new code tell at which addresses the two may differ.
 */
#pragma once

#include <glib.h>

typedef struct {
    guint64 start, end;
    guint64 time; /* by the clock of perf events */
} Remap;

typedef struct {
    GArray *all; /* of Remap, as we learned of them */
    /* The mappings that were read last show the first `shown`, and none from `maybe_shown` on. */
    guint shown, maybe_shown;
} Remaps;

/* Whether a sample of this time is of code that the mappings may lack. */
gboolean remaps_outdate(const Remaps *remaps, guint64 time);
/* Those at whose addresses the mappings may show other code than the sample ran. To be freed. */
GArray *remaps_in_doubt(const Remaps *remaps, guint64 time);
/* Drops those that the mappings show. No sample from before them may still be waiting. */
void remaps_forget(Remaps *remaps, guint count);
