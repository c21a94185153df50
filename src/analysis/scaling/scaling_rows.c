/*
 * Joins the parts of the smallest and the largest size into rows. A row is a function, but one that
 * scales under some callers and not under others is only their tool, and so they get the rows.
 */
#include "analysis/scaling/scaling.h"
#include "base/containers.h"

#include <math.h>
#include <string.h>

#define NOISE_DEVIATIONS 2
/* Of a function's time: a caller with less has no say in whether it is split. */
#define LEAST_CALLER 0.05
/* Of efficiency, between two callers. */
#define LEAST_DIFFERENCE 0.2

/* A part with its weight in the mean of its size's runs, at one size and 0 at the other. */
typedef struct {
    WallPart part;
    double base, largest;
} Entry;

typedef struct {
    const Entry *from, *to;
} Entries;

static int by_steps(gconstpointer left, gconstpointer right)
{
    const WallPart *a = left, *b = right;
    int order = COMPARE(a->kind, b->kind);
    for (guint i = 0; !order && i < WALL_DEPTH; i++)
        order = g_strcmp0(a->steps[i].key, b->steps[i].key);
    return order;
}

/* Those at the start of `all` that agree in kind and in the step at `depth`. */
static Entries first_branch(Entries all, guint depth)
{
    const Entry *to = all.from;
    while (to < all.to && to->part.kind == all.from->part.kind &&
           to->part.steps[depth].key == all.from->part.steps[depth].key)
        to++;
    return (Entries){all.from, to};
}

#define foreach_branch(branch, all, depth)                                    \
    for (Entries branch = first_branch(all, depth); (branch).from < (all).to; \
         (branch) = first_branch((Entries){(branch).to, (all).to}, depth))

static ScaleRow row_of(const Scaling *scaling, Entries entries, guint depth)
{
    double ideal = scaling_ideal(scaling, size_workers(scaling_largest(scaling))), variance = 0;
    ScaleRow row = {.kind = entries.from->part.kind};
    const Entry *shown = entries.from;
    for (const Entry *entry = entries.from; entry < entries.to; entry++) {
        const WallPart *part = &entry->part;
        row.base += entry->base * part->ns;
        row.largest += entry->largest * part->ns;
        row.waited += entry->largest * part->waited;
        variance +=
            pow((entry->base * ideal + entry->largest) * part->ns, 2) / MAX(part->samples, 1);
        shown = entry->largest * part->ns > shown->largest * shown->part.ns ? entry : shown;
    }
    depth = MIN(depth, shown->part.depth - 1);
    row.step = shown->part.steps[depth];
    row.inside = depth || row.kind != WALL_FUNCTION ? shown->part.steps[0].name : NULL;
    row.is_rest = row.kind == WALL_REST || shown->part.steps[0].traits & TRAIT_BIT(TRAIT_MPI_SETUP);
    row.ideal = row.base * ideal;
    row.noise = NOISE_DEVIATIONS * sqrt(variance);
    return row;
}

/* The depth, past `depth`, at which callers part that scale differently; 0 if there is none. */
static guint depth_of_split(const Scaling *scaling, Entries entries, guint depth)
{
    ScaleRow whole = row_of(scaling, entries, depth);
    while (++depth < WALL_DEPTH) {
        ScaleRow best = {0}, worst = {0};
        Entries only = entries;
        guint count = 0;
        foreach_branch(branch, entries, depth)
        {
            ScaleRow row = row_of(scaling, branch, depth);
            if (row.ideal + row.largest < LEAST_CALLER * (whole.ideal + whole.largest))
                continue;
            if (!branch.from->part.steps[depth].key)
                return 0;
            best = !count || row.ideal * best.largest > best.ideal * row.largest ? row : best;
            worst = !count || row.ideal * worst.largest < worst.ideal * row.largest ? row : worst;
            only = branch;
            count++;
        }
        /* The work may only have moved to a new caller, such as the start of a thread. */
        if (!count || (worst.ideal < LEAST_CALLER * worst.largest &&
                       best.largest < (1 - LEAST_DIFFERENCE) * best.ideal))
            return 0;
        if (count > 1)
            return best.ideal / best.largest - worst.ideal / worst.largest > LEAST_DIFFERENCE &&
                           row_loss(&worst) > worst.noise / NOISE_DEVIATIONS
                       ? depth
                       : 0;
        entries = only;
    }
    return 0;
}

/* The entries agree up to `depth`. Adds a row for each of their branches down to `split`. */
static void add_rows(Scaling *scaling, Entries entries, guint depth, guint split)
{
    if (depth == split && entries.from->part.kind == WALL_FUNCTION)
        split = depth_of_split(scaling, entries, depth);
    if (depth < split) {
        foreach_branch(branch, entries, depth + 1) add_rows(scaling, branch, depth + 1, split);
        return;
    }
    ScaleRow row = row_of(scaling, entries, depth);
    if (row.base >= 1 || row.largest >= 1)
        g_array_append_val(scaling->rows, row);
}

static gboolean has_bodies(const ScaleSize *size)
{
    foreach_value(const WallPart, part, size->parts)
        for (guint i = 0; i < part->depth; i++)
            if (part->steps[i].traits & TRAIT_BIT(TRAIT_OPENMP_BODY))
                return TRUE;
    return FALSE;
}

/* In a build without OpenMP, a region's code is a part of the function around it. */
static void drop_bodies(WallPart *part)
{
    for (guint i = part->depth - 1; i-- > 0;) {
        if (!(part->steps[i].traits & TRAIT_BIT(TRAIT_OPENMP_BODY)))
            continue;
        memmove(&part->steps[i], &part->steps[i + 1], (--part->depth - i) * sizeof(WallStep));
        part->steps[part->depth] = (WallStep){0};
    }
}

static void add_entries(GArray *entries, const ScaleSize *size, gboolean is_base,
                        gboolean keeps_bodies)
{
    double weight = 1.0 / size->divided;
    foreach_value(const WallPart, part, size->parts) {
        Entry entry = {*part, is_base ? weight : 0, is_base ? 0 : weight};
        if (!keeps_bodies)
            drop_bodies(&entry.part);
        if (part->ns > 0)
            g_array_append_val(entries, entry);
    }
}

static int worst_first(gconstpointer left, gconstpointer right)
{
    return COMPARE(row_loss(right), row_loss(left));
}

void scaling_find_rows(Scaling *scaling)
{
    const ScaleSize *base = scaling_base(scaling), *largest = scaling_largest(scaling);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    gboolean keeps_bodies = has_bodies(base) && has_bodies(largest);
    add_entries(entries, base, TRUE, keeps_bodies);
    add_entries(entries, largest, FALSE, keeps_bodies);
    if (!entries->len)
        return;
    g_array_sort(entries, by_steps);
    Entries all = {&g_array_index(entries, Entry, 0), &g_array_index(entries, Entry, entries->len)};
    foreach_branch(branch, all, 0)
    {
        WallKind kind = branch.from->part.kind;
        add_rows(scaling, branch, 0, kind == WALL_MPI || kind == WALL_WAIT);
    }
    g_array_sort(scaling->rows, worst_first);
}
