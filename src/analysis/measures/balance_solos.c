/*
 * Finds the serial parts of an OpenMP region. A `single` or `master` block leaves no frame, so it
 * is known by its effect: code that only one thread runs, for as long as each of the others waits.
 * In an uneven loop all threads run the same code, and in `sections` the others do not wait.
 * A block that the threads run in turn is known by the wait at the barrier next to it.
 */
#include "analysis/measures/balance.h"
#include "analysis/measures/places.h"
#include "base/containers.h"
#include "profile/breakdown.h"

/* Of a piece of code's time. The others pass the lines around a block too. */
#define LEAST_OWN 0.97
/* Of the time for which each of the others waited. */
#define LEAST_EXPLAINED 0.5
#define MOST_EXPLAINED 1.25
/* Of the wait at one barrier. A line with less than the first only leads there. */
#define LEAST_LINE 0.1
#define TOLERANCE 0.2
/* Several lines can add up to the wait by chance, so they must fit it better. */
#define BLOCK_TOLERANCE 0.1
/* A block's end and the next directive leave a line without work. */
#define LEAST_GAP 2
/* Of the wait that uneven totals explain, and of a block's time that one thread has. */
#define MOSTLY 0.8

/* A function, as called from one line of the region's body. */
typedef struct {
    const Frame *body, *user;
    const Thread *latest, *busiest;
    guint64 own, most, sum; /* of the latest thread, of the busiest and of all */
} Piece;

struct SoloSearch {
    GHashTable *pieces;
    LineCosts *work, *waits; /* by line of the body */
};

static guint hash_piece(gconstpointer data)
{
    const Piece *piece = data;
    return site_hash(piece->body) + wide_hash(piece->user->name);
}

static gboolean same_piece(gconstpointer left, gconstpointer right)
{
    const Piece *a = left, *b = right;
    return site_equal(a->body, b->body) && a->user->name == b->user->name;
}

SoloSearch *solo_search_new(void)
{
    SoloSearch *search = g_new(SoloSearch, 1);
    search->pieces = g_hash_table_new_full(hash_piece, same_piece, g_free, NULL);
    search->work = line_costs_new();
    search->waits = line_costs_new();
    return search;
}

void solo_search_free(SoloSearch *search)
{
    g_hash_table_unref(search->pieces);
    g_hash_table_unref(search->work);
    g_hash_table_unref(search->waits);
    g_free(search);
}

/* Threads come one after another. */
void solo_search_add(SoloSearch *search, const Thread *thread, const StackState *state, guint64 ns)
{
    if (state->activity == ACTIVITY_OPENMP_WAIT)
        line_costs_add(search->waits, state->body, ns);
    if (!state->body || !state->user ||
        (state->activity != ACTIVITY_COMPUTE && state->activity != ACTIVITY_NO_CORE))
        return;
    line_costs_add(search->work, state->body, ns);
    Piece key = {.body = state->body, .user = state->user};
    Piece *piece = g_hash_table_lookup(search->pieces, &key);
    if (!piece) {
        *(piece = g_new(Piece, 1)) = key;
        g_hash_table_add(search->pieces, piece);
    }
    piece->own = (piece->latest == thread ? piece->own : 0) + ns;
    piece->latest = thread;
    piece->sum += ns;
    piece->busiest = piece->own >= piece->most ? thread : piece->busiest;
    piece->most = MAX(piece->most, piece->own);
}

/* Compilers give a block's barrier the line of its directive or of its end. NULL for a tie. */
static const FunctionCost *line_beside(const SoloSearch *search, const Frame *barrier, double least)
{
    g_autoptr(GList) lines = g_hash_table_get_values(search->work);
    const FunctionCost *nearest = NULL;
    guint shortest = G_MAXUINT;
    for (GList *link = lines; link; link = link->next) {
        const FunctionCost *work = link->data;
        guint distance =
            MAX(work->frame->line, barrier->line) - MIN(work->frame->line, barrier->line);
        if (work->value < least || work->frame->file != barrier->file || distance > shortest)
            continue;
        nearest = distance < shortest ? work : NULL;
        shortest = distance;
    }
    return nearest;
}

static int by_line(gconstpointer left, gconstpointer right)
{
    const FunctionCost *a = *(FunctionCost *const *)left, *b = *(FunctionCost *const *)right;
    return COMPARE(a->frame->line, b->frame->line);
}

static int by_line_backwards(gconstpointer left, gconstpointer right)
{
    return -by_line(left, right);
}

/* How far a line lies from a barrier, below it for 1 and above it for -1. */
static gint64 distance_to(const Frame *line, const Frame *barrier, int side)
{
    return line->file == barrier->file ? side * ((gint64)line->line - barrier->line) : -1;
}

/* The lines with work on one side of a barrier and up to the next, the nearest first. */
static GPtrArray *lines_from(const SoloSearch *search, const Frame *barrier, int side)
{
    gint64 reach = G_MAXINT64;
    g_autoptr(GList) waits = g_hash_table_get_values(search->waits);
    for (GList *link = waits; link; link = link->next) {
        gint64 distance = distance_to(((const FunctionCost *)link->data)->frame, barrier, side);
        reach = distance > 0 ? MIN(reach, distance) : reach;
    }
    GPtrArray *lines = g_ptr_array_new();
    g_autoptr(GList) all = g_hash_table_get_values(search->work);
    for (GList *link = all; link; link = link->next) {
        gint64 distance = distance_to(((const FunctionCost *)link->data)->frame, barrier, side);
        if (0 <= distance && distance < reach)
            g_ptr_array_add(lines, link->data);
    }
    g_ptr_array_sort(lines, side > 0 ? by_line : by_line_backwards);
    return lines;
}

/* The time that the busiest thread of each piece has on this line. */
static guint64 time_of_busiest(const SoloSearch *search, const Frame *line)
{
    guint64 ns = 0;
    g_autoptr(GList) pieces = g_hash_table_get_keys(search->pieces);
    for (GList *link = pieces; link; link = link->next) {
        const Piece *piece = link->data;
        ns += site_equal(piece->body, line) ? piece->most : 0;
    }
    return ns;
}

static gboolean is_before_gap(const GPtrArray *lines, guint index)
{
    const FunctionCost *const *line = (const FunctionCost *const *)&lines->pdata[index];
    return index + 1 == lines->len ||
           ABS(distance_to(line[1]->frame, line[0]->frame, 1)) >= LEAST_GAP;
}

/* Adds the first few lines to `found`, if they end as a block does and took as long as the wait. */
static gboolean add_block(const SoloSearch *search, const GPtrArray *lines, double waited,
                          gboolean is_uneven, GHashTable *found)
{
    double sum = 0, most = 0;
    for (guint i = 0; i < lines->len && sum < waited; i++) {
        const FunctionCost *work = lines->pdata[i];
        sum += work->value;
        most += time_of_busiest(search, work->frame);
        if (!is_before_gap(lines, i) || ABS(sum - waited) > BLOCK_TOLERANCE * waited ||
            (is_uneven && most < MOSTLY * sum))
            continue;
        for (guint member = 0; member <= i; member++)
            g_hash_table_add(found, (gpointer)((const FunctionCost *)lines->pdata[member])->frame);
        return TRUE;
    }
    return FALSE;
}

/* The set of the body's lines for whose whole time, whoever ran them, all the others waited. */
static GHashTable *lines_run_in_turn(const SoloSearch *search, guint threads, gboolean is_uneven)
{
    GHashTable *lines = g_hash_table_new(site_hash, site_equal);
    g_autoptr(GList) waits = g_hash_table_get_values(search->waits);
    for (GList *link = waits; link; link = link->next) {
        const FunctionCost *wait = link->data;
        if (!wait->frame->line)
            continue;
        double waited = (double)wait->value / (threads - 1);
        g_autoptr(GPtrArray) below = lines_from(search, wait->frame, 1),
                             above = lines_from(search, wait->frame, -1);
        if (add_block(search, below, waited, is_uneven, lines) ||
            add_block(search, above, waited, is_uneven, lines))
            continue;
        const FunctionCost *work = line_beside(search, wait->frame, LEAST_LINE * waited);
        if (work && ABS(work->value - waited) <= TOLERANCE * waited)
            g_hash_table_add(lines, (gpointer)work->frame);
    }
    return lines;
}

Solo solo_search_find(const SoloSearch *search, guint threads, guint64 wait, guint64 uneven_wait)
{
    if (threads < 2)
        return (Solo){0};
    g_autoptr(GHashTable) in_turn =
        lines_run_in_turn(search, threads, uneven_wait >= MOSTLY * wait);
    g_autoptr(LineCosts) functions = line_costs_new();
    g_autoptr(GList) pieces = g_hash_table_get_keys(search->pieces);
    Solo solo = {.threads = threads};
    guint64 longest = 0;
    for (GList *link = pieces; link; link = link->next) {
        const Piece *piece = link->data;
        if (piece->most < LEAST_OWN * piece->sum && !g_hash_table_contains(in_turn, piece->body))
            continue;
        solo.ns += piece->sum;
        solo.thread = piece->most >= longest ? piece->busiest : solo.thread;
        longest = MAX(longest, piece->most);
        line_costs_add(functions, piece->user, piece->sum);
    }
    guint64 waited = wait / (threads - 1);
    if (solo.ns < LEAST_EXPLAINED * waited || solo.ns > MOST_EXPLAINED * waited)
        return (Solo){0};
    FunctionCost costliest = line_costs_take(functions);
    solo.ns = MIN(solo.ns, waited);
    solo.place = costliest.frame;
    solo.place_ns = MIN(costliest.value, solo.ns);
    return solo;
}
