/* The counts of rows and marks; then each one's figures as they are in memory, and its name. */
#include "regions/table.h"
#include <stdlib.h>
#include <string.h>

static void put_item(FILE *file, const void *figures, size_t size, const char *name)
{
    fwrite(figures, size, 1, file);
    fwrite(name, strlen(name) + 1, 1, file);
}

void table_encode(const assay_table *table, FILE *file)
{
    if (!table || table->is_broken)
        return;
    put_item(file, (uint32_t[]){table->row_count, table->mark_count}, 2 * sizeof(uint32_t), "");
    for (uint32_t i = 0; i < table->row_count; i++)
        put_item(file, &table->rows[i].figures, sizeof(Figures), table->rows[i].name);
    for (uint32_t i = 0; i < table->mark_count; i++)
        put_item(file, &table->marks[i].sums, sizeof(MarkSums), table->marks[i].name);
}

/* Returns the name, or NULL if the text ends first. */
static const char *take_item(const char **at, const char *end, void *figures, size_t size)
{
    if ((size_t)(end - *at) <= size)
        return NULL;
    const char *name = *at + size, *name_end = memchr(name, '\0', end - name);
    memcpy(figures, *at, size);
    *at = name_end ? name_end + 1 : end;
    return name_end ? name : NULL;
}

static void add_figures(Figures *sum, const Figures *more)
{
    sum->is_open |= more->is_open;
    sum->threads = more->threads > sum->threads ? more->threads : sum->threads;
    sum->calls += more->calls;
    sum->self_ns += more->self_ns;
    sum->thread_ns += more->thread_ns;
    over_ranks_add(&sum->wall, more->wall);
}

void table_merge(assay_table *table, const char *encoded, size_t size)
{
    uint32_t counts[2];
    const char *at = encoded, *name, *end = encoded ? encoded + size : NULL;
    if (!table || !encoded || !take_item(&at, end, counts, sizeof counts))
        return;
    uint32_t *indices = calloc(counts[0], sizeof *indices);
    table->is_broken |= !indices;
    Figures figures;
    for (uint32_t i = 0;
         indices && i < counts[0] && (name = take_item(&at, end, &figures, sizeof figures)); i++) {
        indices[i] =
            figures.parent < i ? table_row(table, indices[figures.parent], name, figures.kind) : 0;
        add_figures(&table->rows[indices[i]].figures, &figures);
    }
    MarkSums sums;
    for (uint32_t i = 0;
         indices && i < counts[1] && (name = take_item(&at, end, &sums, sizeof sums)); i++)
        table_add_mark(table, name, &sums);
    free(indices);
}
