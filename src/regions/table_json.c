/* The keys are those of the views `timers` and `marks`. */
#include "regions/printable.h"
#include "regions/table.h"
#include <inttypes.h>

static void put_number(FILE *file, const char *key, uint64_t value)
{
    fprintf(file, ", \"%s\": %" PRIu64, key, value);
}

static void put_timer(const assay_table *table, const assay_row *row, FILE *file)
{
    const Figures *figures = &row->figures;
    const OverRanks *wall = &figures->wall;
    fputs("  {\"name\": ", file);
    put_json_string(file, row->name);
    put_number(file, "depth", row->depth - 1);
    put_number(file, "calls", figures->calls);
    put_number(file, "wall_ns", wall->sum / wall->count);
    put_number(file, "self_ns", figures->self_ns / wall->count);
    put_number(file, "threads", figures->threads);
    put_number(file, "thread_sum_ns", figures->thread_ns / wall->count);
    put_number(file, "ranks", wall->count);
    put_number(file, "min_ns", wall->min);
    put_number(file, "min_rank", wall->min_rank);
    put_number(file, "max_ns", wall->max);
    put_number(file, "max_rank", wall->max_rank);
    fprintf(file, ", \"imbalance\": %.6f, \"share\": %.6f, \"free\": %s, \"open\": %s}",
            row_imbalance(row),
            assay_row_figure(row, ASSAY_SECONDS) / assay_row_figure(table->rows, ASSAY_SECONDS),
            figures->kind == TIMER_FREE ? "true" : "false", figures->is_open ? "true" : "false");
}

static void put_readings(const char *key, const MarkReading *kept, uint64_t from, uint64_t to,
                         uint64_t began_ns, FILE *file)
{
    fprintf(file, ", \"%s\": [", key);
    for (uint64_t number = from; number < to; number++) {
        const MarkReading *reading = &kept[number % MARK_KEPT];
        fprintf(file, "%s{\"time_ns\": %" PRIu64, number > from ? ", " : "",
                reading->time_ns - began_ns);
        for (int i = 0; i < MARK_FIGURES; i++)
            put_number(file, mark_keys[i], reading->bytes[i]);
        fputc('}', file);
    }
    fputc(']', file);
}

static void put_mark(const assay_table *table, const MarkRow *mark, FILE *file)
{
    const MarkFigures *figures = &mark->sums.figures;
    const OverRanks *highest = &mark->sums.highest;
    fputs("  {\"name\": ", file);
    put_json_string(file, mark->name);
    put_number(file, "count", figures->count);
    put_number(file, "ranks", highest->count);
    for (int i = 0; i < MARK_FIGURES; i++)
        fprintf(file, ", \"%s\": {\"min\": %" PRIu64 ", \"mean\": %.0f, \"max\": %" PRIu64 "}",
                mark_keys[i], figures->min[i], figures->sum[i] / (double)figures->count,
                figures->max[i]);
    fprintf(file, ", \"highest_rss\": {\"sum\": %" PRIu64, highest->sum);
    put_number(file, "min", highest->min);
    put_number(file, "mean", highest->sum / highest->count);
    put_number(file, "max", highest->max);
    put_number(file, "max_rank", highest->max_rank);
    fputc('}', file);
    /* Readings are one process's. */
    uint64_t count = table->rows->figures.wall.count == 1 ? figures->count : 0,
             kept = count < MARK_KEPT ? count : MARK_KEPT;
    put_readings("first", figures->first, 0, kept, table->began_ns, file);
    put_readings("last", figures->last, count - kept, count, table->began_ns, file);
    fputc('}', file);
}

void table_write_json(const assay_table *table, FILE *file)
{
    const OverRanks *whole = &table->rows->figures.wall;
    fprintf(file, "{\"rank_count\": %u, \"wall_ns\": %" PRIu64 ",\n \"timers\": [", whole->count,
            whole->sum / whole->count);
    for (uint32_t i = 1; i < table->row_count; i++) {
        fputs(i > 1 ? ",\n" : "\n", file);
        put_timer(table, assay_table_row(table, i), file);
    }
    fputs("],\n \"marks\": [", file);
    for (uint32_t i = 0; i < table->mark_count; i++) {
        fputs(i ? ",\n" : "\n", file);
        put_mark(table, &table->marks[i], file);
    }
    fputs("]}\n", file);
}
