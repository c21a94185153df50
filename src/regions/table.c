#include "regions/table.h"
#include "regions/life.h"
#include "regions/names.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static uint32_t add_row(assay_table *table, uint32_t parent, const char *name, TimerKind kind)
{
    if (table->row_count == table->row_room) {
        assay_row *rows = reallocarray(table->rows, 2 * (size_t)table->row_room + 16, sizeof *rows);
        table->rows = rows ? rows : table->rows;
        table->row_room = rows ? 2 * table->row_room + 16 : table->row_room;
    }
    char *copy = table->row_count < table->row_room ? strdup(name) : NULL;
    table->is_broken |= !copy;
    if (!copy)
        return 0;
    table->rows[table->row_count] =
        (assay_row){.figures = {.parent = parent, .kind = kind},
                    .name = copy,
                    .depth = table->row_count ? table->rows[parent].depth + 1 : 0};
    return table->row_count++;
}

assay_table *table_new(void)
{
    assay_table *table = calloc(1, sizeof *table);
    if (table)
        add_row(table, 0, "", TIMER_REGION);
    if (table && !table->is_broken)
        return table;
    assay_table_free(table);
    return NULL;
}

uint32_t table_row(assay_table *table, uint32_t parent, const char *name, TimerKind kind)
{
    uint32_t *bucket =
        &table->buckets[((text_hash(name, strlen(name)) >> 32) + parent) % TABLE_BUCKETS];
    for (uint32_t index = *bucket; index; index = table->rows[index].chain) {
        const assay_row *row = &table->rows[index];
        if (row->figures.parent == parent && row->figures.kind == kind &&
            strcmp(row->name, name) == 0)
            return index;
    }
    uint32_t index = add_row(table, parent, name, kind);
    if (index) {
        table->rows[index].chain = *bucket;
        *bucket = index;
    }
    return index;
}

void over_ranks_add(OverRanks *sum, OverRanks more)
{
    if (more.count && (!sum->count || more.min < sum->min)) {
        sum->min = more.min;
        sum->min_rank = more.min_rank;
    }
    if (more.count && (!sum->count || more.max > sum->max)) {
        sum->max = more.max;
        sum->max_rank = more.max_rank;
    }
    sum->sum += more.sum;
    sum->count += more.count;
}

static void add_to_mark(MarkSums *sums, const MarkSums *more)
{
    MarkFigures *figures = &sums->figures;
    for (int i = 0; i < MARK_FIGURES; i++) {
        figures->min[i] =
            more->figures.min[i] < figures->min[i] ? more->figures.min[i] : figures->min[i];
        figures->max[i] =
            more->figures.max[i] > figures->max[i] ? more->figures.max[i] : figures->max[i];
        figures->sum[i] += more->figures.sum[i];
    }
    figures->count += more->figures.count;
    over_ranks_add(&sums->highest, more->highest);
}

void table_add_mark(assay_table *table, const char *name, const MarkSums *sums)
{
    for (uint32_t i = 0; i < table->mark_count; i++) {
        if (strcmp(table->marks[i].name, name) == 0) {
            add_to_mark(&table->marks[i].sums, sums);
            return;
        }
    }
    MarkRow *marks = reallocarray(table->marks, table->mark_count + 1, sizeof *marks);
    table->marks = marks ? marks : table->marks;
    char *copy = marks ? strdup(name) : NULL;
    table->is_broken |= !copy;
    if (copy)
        marks[table->mark_count++] = (MarkRow){*sums, copy};
}

/* Compares the two rows' ancestors where their paths part. */
static int in_tree_order(const void *left, const void *right, void *data)
{
    const assay_row *rows = data, *a = &rows[*(const uint32_t *)left],
                    *b = &rows[*(const uint32_t *)right];
    int by_depth = (int)a->depth - (int)b->depth;
    while (a->depth > b->depth)
        a = &rows[a->figures.parent];
    while (b->depth > a->depth)
        b = &rows[b->figures.parent];
    if (a == b)
        return by_depth;
    while (a->figures.parent != b->figures.parent) {
        a = &rows[a->figures.parent];
        b = &rows[b->figures.parent];
    }
    double first = assay_row_figure(a, ASSAY_SECONDS), second = assay_row_figure(b, ASSAY_SECONDS);
    return first != second ? (first > second ? -1 : 1) : (a < b ? -1 : 1);
}

assay_table *table_sort(assay_table *table)
{
    if (!table || table->is_broken ||
        !(table->order = calloc(table->row_count, sizeof *table->order))) {
        assay_table_free(table);
        return NULL;
    }
    for (uint32_t i = 0; i < table->row_count; i++)
        table->order[i] = i;
    qsort_r(table->order, table->row_count, sizeof *table->order, in_tree_order, table->rows);
    return table;
}

EXPORTED void assay_table_free(assay_table *table)
{
    KEEP_ERRNO;
    if (!table)
        return;
    for (uint32_t i = 0; i < table->row_count; i++)
        free(table->rows[i].name);
    for (uint32_t i = 0; i < table->mark_count; i++)
        free(table->marks[i].name);
    free(table->rows);
    free(table->marks);
    free(table->order);
    free(table);
}
