/* The timers and marks of one process or of several, merged by path. */
#pragma once

#include "assay.h"
#include "regions/shared.h"
#include <stdio.h>

#pragma GCC visibility push(hidden)

/* A figure of each rank that has it. */
typedef struct {
    uint32_t count;
    int32_t min_rank, max_rank;
    uint64_t min, max, sum;
} OverRanks;

typedef struct {
    uint32_t parent; /* an earlier row */
    uint32_t kind;
    uint32_t is_open, threads;
    uint64_t calls;
    OverRanks wall;
    uint64_t self_ns, thread_ns; /* summed over ranks */
} Figures;

struct assay_row {
    Figures figures;
    char *name;
    uint32_t depth;
    uint32_t chain; /* the next row with the same hash, or 0 */
};

typedef struct {
    MarkFigures figures; /* its first and last readings are those of the lowest rank */
    OverRanks highest;   /* of each rank's highest RSS */
} MarkSums;

typedef struct {
    MarkSums sums;
    char *name;
} MarkRow;

#define TABLE_BUCKETS 16384

/* The first row is the whole run. After any failure to allocate, `is_broken` is set. */
struct assay_table {
    assay_row *rows;
    uint32_t row_count, row_room;
    uint32_t *order; /* of the rows as they are shown, after table_sort() */
    MarkRow *marks;
    uint32_t mark_count;
    uint64_t began_ns;
    bool is_broken;
    uint32_t buckets[TABLE_BUCKETS];
};

assay_table *table_new(void);
/* Finds or adds; 0 on failure. */
uint32_t table_row(assay_table *table, uint32_t parent, const char *name, TimerKind kind);
void table_add_mark(assay_table *table, const char *name, const MarkSums *sums);
void over_ranks_add(OverRanks *sum, OverRanks more);
/* Frees a broken table and gives NULL; else sorts it. */
assay_table *table_sort(assay_table *table);

/* snapshot.c: this process's, not yet sorted; or NULL. */
assay_table *table_of_process(int rank);

/* table_wire.c: for a rank of the same job. */
void table_encode(const assay_table *table, FILE *file);
void table_merge(assay_table *table, const char *encoded, size_t size);

/* table_text.c and table_json.c: of a sorted table, in the C locale. `whose` follows the title. */
void table_print(const assay_table *table, const char *whose, FILE *file);
void table_write_json(const assay_table *table, FILE *file);

static inline double row_imbalance(const assay_row *row)
{
    const OverRanks *wall = &row->figures.wall;
    return wall->sum ? (double)wall->max * wall->count / (double)wall->sum - 1 : 0;
}

#pragma GCC visibility pop
