#include "analysis/hangs/awaited.h"

#include "base/containers.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>

/* So many peers get a row each; failing that, so many offsets: a grid has six neighbours. */
#define FEW_PEERS 4
#define FEW_OFFSETS 6
#define LONGEST_LIST 24
#define NAME_WIDTH 40

/* The operations of one call, kind and name of communicator. */
typedef struct {
    GHashTable *peers, *offsets; /* sets, and then the rows by one of them */
    OperationRow *whole;         /* where both are too many */
} Family;

static void free_family(gpointer data)
{
    g_hash_table_unref(((Family *)data)->peers);
    g_hash_table_unref(((Family *)data)->offsets);
    g_free(data);
}

static void free_row(gpointer data)
{
    OperationRow *row = data;
    g_array_unref(row->ranks);
    g_array_unref(row->peers);
    g_array_unref(row->tags);
    g_free(row);
}

static const char *name_of(const Image *image, const MpiOperation *operation)
{
    const MpiCommunicator *communicator = mpi_communicator(image, operation->communicator);
    return communicator ? communicator->name : NULL;
}

/* The shorter way round, so that the last rank's neighbour in a ring is like the others'. */
static gint64 offset_of(const Image *image, const MpiOperation *operation)
{
    gint64 size = MAX(image->mpi.size, 1);
    gint64 offset = ((operation->peer - image->mpi.rank) % size + size) % size;
    return 2 * offset > size ? offset - size : offset;
}

static Family *family_of(GHashTable *families, const Image *image, const MpiOperation *operation)
{
    /* Equal strings are one pointer. */
    g_autofree char *key =
        g_strdup_printf("%d %p %p %d %d", operation->kind, (const void *)operation->call,
                        (const void *)name_of(image, operation), operation->peer == NO_RANK,
                        operation->tag == ANY_TAG);
    Family *family = g_hash_table_lookup(families, key);
    if (!family) {
        family = g_new(Family, 1);
        *family = (Family){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), NULL};
        g_hash_table_insert(families, g_steal_pointer(&key), family);
    }
    return family;
}

static OperationRow *add_to_row(OperationRow *row, const Image *image,
                                const MpiOperation *operation)
{
    if (!row->first)
        *row = (OperationRow){operation,
                              name_of(image, operation),
                              ranges_new(),
                              ranges_new(),
                              ranges_new(),
                              TRUE,
                              offset_of(image, operation),
                              operation->number,
                              operation->number};
    if (image->mpi.rank != NO_RANK)
        ranges_add(row->ranks, image->mpi.rank);
    if (operation->peer != NO_RANK)
        ranges_add(row->peers, operation->peer);
    if (operation->tag != ANY_TAG)
        ranges_add(row->tags, operation->tag);
    row->has_offset &= row->offset == offset_of(image, operation);
    row->least_number = MIN(row->least_number, operation->number);
    row->most_number = MAX(row->most_number, operation->number);
    return row;
}

static OperationRow *row_for(GPtrArray *rows, Family *family, const Image *image,
                             const MpiOperation *operation)
{
    gboolean by_peer = g_hash_table_size(family->peers) <= FEW_PEERS;
    if (!by_peer && g_hash_table_size(family->offsets) > FEW_OFFSETS)
        return family->whole ? family->whole : (family->whole = APPEND_NEW(OperationRow, rows));
    GHashTable *table = by_peer ? family->peers : family->offsets;
    gpointer key = GSIZE_TO_POINTER(by_peer ? operation->peer : offset_of(image, operation));
    OperationRow *row = g_hash_table_lookup(table, key);
    if (!row)
        g_hash_table_insert(table, key, row = APPEND_NEW(OperationRow, rows));
    return row;
}

static int lowest_rank_first(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(const MpiCall *const *)a)->thread->image->mpi.rank,
                   (*(const MpiCall *const *)b)->thread->image->mpi.rank);
}

GPtrArray *operation_rows(const GPtrArray *unsorted)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_copy((GPtrArray *)unsorted, NULL, NULL);
    g_ptr_array_sort(calls, lowest_rank_first);
    g_autoptr(GHashTable) families =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_family);
    foreach(const MpiCall, call, calls)
        foreach_value(const MpiOperation, operation, call->operations) {
            const Image *image = call->thread->image;
            Family *family = family_of(families, image, operation);
            g_hash_table_insert(family->peers, GSIZE_TO_POINTER(operation->peer), NULL);
            g_hash_table_insert(family->offsets, GSIZE_TO_POINTER(offset_of(image, operation)),
                                NULL);
        }
    GPtrArray *rows = g_ptr_array_new_with_free_func(free_row);
    foreach(const MpiCall, call, calls)
        foreach_value(const MpiOperation, operation, call->operations) {
            const Image *image = call->thread->image;
            Family *family = family_of(families, image, operation);
            add_to_row(row_for(rows, family, image, operation), image, operation);
        }
    foreach(OperationRow, row, rows)
        row->has_offset &= ranges_count(row->peers) > 1;
    return rows;
}

char *describe_ranges(const char *noun, GArray *ranges)
{
    guint64 count = ranges_count(ranges);
    g_autofree char *list = ranges_format(ranges), *total = format_count(count);
    char *cut = strlen(list) > LONGEST_LIST ? strchr(list + LONGEST_LIST, ',') : NULL;
    if (!cut)
        return g_strdup_printf("%s%s %s", noun, count > 1 ? "s" : "", list);
    *cut = '\0';
    return g_strdup_printf("%ss %s,... (%s in all)", noun, list, total);
}

char *describe_communicator(const char *name)
{
    if (!name)
        return g_strdup("a communicator");
    g_autofree char *clipped = text_clipped(name, NAME_WIDTH);
    gboolean is_call = g_str_has_prefix(name, "MPI_") && !g_str_has_prefix(name, "MPI_COMM_");
    return g_strconcat(is_call ? "a communicator from " : "", clipped, NULL);
}

static char *describe_peers(const OperationRow *row)
{
    if (row->has_offset)
        return row->offset ? g_strdup_printf("rank%+" G_GINT64_FORMAT, row->offset)
                           : g_strdup("itself");
    return row->peers->len ? describe_ranges("rank", row->peers) : g_strdup("any rank");
}

char *describe_operation_row(const OperationRow *row)
{
    const MpiOperation *first = row->first;
    if (first->kind == OPERATION_OTHER)
        return g_strdup(first->call);
    g_autofree char *peers = describe_peers(row), *on = describe_communicator(row->communicator);
    if (first->kind != OPERATION_COLLECTIVE) {
        g_autofree char *tags = row->tags->len ? describe_ranges("tag", row->tags) : NULL;
        return g_strdup_printf("%s %s %s, %s, on %s", first->call,
                               first->kind == OPERATION_SEND ? "to" : "from", peers,
                               tags ? tags : "any tag", on);
    }
    g_autofree char *least = format_count(row->least_number);
    g_autofree char *most = format_count(row->most_number);
    gboolean is_one = row->least_number == row->most_number;
    return g_strdup_printf("%s%s%s, collective%s %s%s%s on %s", first->call,
                           row->peers->len ? " rooted at " : "", row->peers->len ? peers : "",
                           is_one ? "" : "s", least, is_one ? "" : " to ", is_one ? "" : most, on);
}

char *describe_operation(const Image *image, const MpiOperation *operation)
{
    OperationRow *row = add_to_row(g_new0(OperationRow, 1), image, operation);
    row->has_offset = FALSE;
    char *text = describe_operation_row(row);
    free_row(row);
    return text;
}
