/* Reads all threads' timers while they run on. */
#include "regions/marks.h"
#include "regions/strand.h"
#include "regions/table.h"
#include <stdlib.h>

typedef struct {
    const Node *node;
    uint64_t ticks, inner_ticks, calls;
    bool is_open;
} Reading;

static uint32_t row_of(assay_table *table, const Node *node)
{
    return node ? table_row(table, row_of(table, node_outer(node)), node->name->text, node->kind)
                : 0;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void add_reading(assay_table *table, const Reading *reading, const Scale *scale)
{
    uint32_t index = row_of(table, reading->node);
    Figures *figures = &table->rows[index].figures;
    uint64_t ns = scale_length(scale, reading->ticks),
             inner_ns = scale_length(scale, reading->inner_ticks);
    figures->calls += reading->calls;
    figures->is_open |= reading->is_open;
    figures->threads++;
    figures->thread_ns += ns;
    if (ns >= figures->wall.max) {
        figures->wall.max = ns;
        figures->self_ns = larger(ns, inner_ns) - inner_ns;
    }
}

/* Returns the ticks of its outermost regions. */
static uint64_t add_strand(assay_table *table, const Strand *strand, const Scale *scale)
{
    const Node *newest = strand->newest;
    uint32_t count = newest ? newest->index + 1 : 0;
    Reading *readings = calloc(count + 1, sizeof *readings);
    table->is_broken |= !readings;
    uint64_t outermost = 0;
    for (const Node *node = newest; readings && node; node = node->older) {
        Reading *reading = &readings[node->index];
        int64_t ticks = node->shared->ticks;
        *reading = (Reading){node, ticks_so_far(ticks, life_ticks()), reading->inner_ticks,
                             node->shared->calls, ticks < 0};
        if (node->kind == TIMER_REGION && node->parent->shared)
            readings[node->parent->strand == strand ? node->parent->index : count].inner_ticks +=
                reading->ticks;
        else if (node->kind == TIMER_REGION && !node->parent->origin)
            outermost += reading->ticks;
    }
    for (uint32_t i = 0; readings && i < count; i++)
        if (readings[i].calls)
            add_reading(table, &readings[i], scale);
    free(readings);
    return outermost;
}

static OverRanks of_one_rank(uint64_t value, int rank)
{
    return (OverRanks){1, rank, rank, value, value, value};
}

assay_table *table_of_process(int rank)
{
    /* A thread that is still in the regions in which it was forked must get them back first. */
    strand_get();
    assay_table *table = table_new();
    if (!table)
        return NULL;
    Scale scale = scale_from(life.began);
    uint64_t covered = 0;
    for (const Strand *strand = life.strands; strand; strand = strand->older)
        covered = larger(covered, add_strand(table, strand, &scale));
    uint64_t whole = larger(life_ticks() - life.began.ticks, covered);
    table->rows[0].figures = (Figures){.threads = 1,
                                       .calls = 1,
                                       .wall.max = scale_length(&scale, whole),
                                       .self_ns = scale_length(&scale, whole - covered),
                                       .thread_ns = scale_length(&scale, whole)};
    for (uint32_t i = 0; i < table->row_count; i++)
        table->rows[i].figures.wall = of_one_rank(table->rows[i].figures.wall.max, rank);

    table->began_ns = life.began.ns;
    pthread_mutex_lock(&life.lock);
    for (const Mark *mark = life.marks; mark; mark = mark->next) {
        const MarkFigures *figures = &mark->shared->figures;
        table_add_mark(table, mark->name->text,
                       &(MarkSums){*figures, of_one_rank(figures->max[MARK_RSS], rank)});
    }
    pthread_mutex_unlock(&life.lock);
    return table;
}
