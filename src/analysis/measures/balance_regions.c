/* How evenly the threads of each OpenMP region are loaded. */
#include "analysis/measures/balance.h"
#include "base/containers.h"
#include <string.h>

/* One region in one image. */
typedef struct {
    const Location *location;
    const Frame *body;
    gboolean has_more_bodies;
    const Thread *latest; /* whose work `own` is */
    guint threads;
    guint64 own, longest, work, wait;
    SoloSearch *solo_search;
} ImageRegion;

static void free_team(gpointer team)
{
    solo_search_free(((ImageRegion *)team)->solo_search);
    g_free(team);
}

/* A body that ends in a tail call leaves no frame either, so only those named as bodies count. */
static void add_body(const Frame **body, gboolean *has_more, const Frame *other)
{
    if (!other || !frame_is(other, TRAIT_OPENMP_BODY))
        return;
    *has_more |= *body && (*body)->name != other->name;
    *body = *body && strcmp((*body)->name, other->name) < 0 ? *body : other;
}

static void add_thread(GHashTable *teams, const ThreadTimes *times, const Thread *thread,
                       guint image_number)
{
    for (guint i = times->starts[thread->index]; i < times->starts[thread->index + 1]; i++) {
        const StackState *state = &times->states[times->samples[i]->stack];
        if (!state->region)
            continue;
        gpointer key = pair_key(image_number, state->region->id);
        ImageRegion *team = g_hash_table_lookup(teams, key);
        if (!team) {
            g_hash_table_insert(teams, key, team = g_new0(ImageRegion, 1));
            team->solo_search = solo_search_new();
        }
        solo_search_add(team->solo_search, thread, state, times->samples[i]->value);
        if (state->activity == ACTIVITY_NO_CORE)
            continue;
        if (team->latest != thread) {
            team->location = state->region;
            team->latest = thread;
            team->threads++;
            team->own = 0;
        }
        guint64 ns = times->samples[i]->value,
                work = state->activity == ACTIVITY_OPENMP_WAIT ? 0 : ns;
        add_body(&team->body, &team->has_more_bodies, state->body);
        team->wait += ns - work;
        team->work += work;
        team->own += work;
        team->longest = MAX(team->longest, team->own);
    }
}

static int longest_wait_first(gconstpointer left, gconstpointer right)
{
    const OpenmpRegion *a = left, *b = right;
    return a->wait != b->wait ? COMPARE(b->wait, a->wait) : COMPARE(b->work, a->work);
}

void balance_regions(Balance *balance, const Query *query, const ThreadTimes *times)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) teams = g_hash_table_new_full(wide_hash, NULL, NULL, free_team);
    foreach(const Thread, thread, query->threads) {
        if (!g_hash_table_contains(numbers, thread->image))
            g_hash_table_insert(numbers, thread->image,
                                GUINT_TO_POINTER(g_hash_table_size(numbers)));
        add_thread(teams, times, thread, lookup_uint(numbers, thread->image));
    }

    GArray *regions = balance->regions = g_array_new(FALSE, FALSE, sizeof(OpenmpRegion));
    balance->solos = g_array_new(FALSE, FALSE, sizeof(Solo));
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) all = g_hash_table_get_values(teams);
    for (GList *link = all; link; link = link->next) {
        const ImageRegion *team = link->data;
        if (!team->threads)
            continue;
        guint index = lookup_uint(indices, team->location);
        if (!index) {
            index =
                g_array_append_vals(regions, &(OpenmpRegion){.location = team->location}, 1)->len;
            g_hash_table_insert(indices, (gpointer)team->location, GUINT_TO_POINTER(index));
        }
        OpenmpRegion *region = &g_array_index(regions, OpenmpRegion, index - 1);
        region->threads = MAX(region->threads, team->threads);
        add_body(&region->body, &region->has_more_bodies, team->body);
        region->has_more_bodies |= team->has_more_bodies;
        region->work += team->work;
        region->wait += team->wait;
        region->longest_work += team->longest;
        region->mean_work += team->work / team->threads;
        Solo solo = solo_search_find(team->solo_search, team->threads, team->wait,
                                     team->longest * team->threads - team->work);
        region->solo_wait += solo.ns * (team->threads - 1);
        if (solo.ns)
            g_array_append_val(balance->solos, solo);
    }
    g_array_sort(regions, longest_wait_first);
}
