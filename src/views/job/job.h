/* The views of a job's processes, threads and ranks: what they share, and the summary's parts. */
#pragma once

#include "analysis/measures/balance.h"
#include "analysis/measures/mpi_account.h"
#include "views/text/run_facts.h"
#include "views/text/view.h"

#define COMMAND_WIDTH 60

/* A process, or one of its threads, and its part of the metric. */
typedef struct {
    const Process *process;
    const Thread *thread; /* NULL in the processes view */
    Weight weight;
} Task;

/* By rank, and then the oldest first. */
GArray *list_tasks(Query *query, gboolean of_threads);
/* Its value, share and samples. */
void put_task_weight(json_t *row, const Query *query, const Task *task, Weight total);
const char *value_heading(const json_t *document);

/* Adds `busiest_programs`, if a notable part of the CPU time is in programs that others started. */
void put_busiest_programs(json_t *document, Query *query);

/* The heap over time, by its largest allocation sites. */
void put_heap_series(json_t *series, Query *query);
void print_heap_chart(const json_t *series, TextPrinter *out);

/* The verdicts on ranks and on OpenMP regions. Each is null where there is nothing to compare. */
void put_waiting(json_t *document, const Query *query, const Balance *balance);
/* Each gives a sentence or two from such a document, or NULL if there is nothing to say. */
const char *describe_ranks(TextPrinter *out, const json_t *document);
const char *describe_openmp(TextPrinter *out, const json_t *document);

/*
 * Where every thread was last seen. Those with the same stack are one group; the odd ones come
 * first, and helpers last. Returns the number of groups.
 */
guint put_stacks(json_t *document, const ViewRequest *request);
/* With `is_brief`, only the first few groups and frames. */
void print_stacks(const json_t *document, guint limit, gboolean is_brief, TextPrinter *out);

/* The totals and the `limit` calls that took longest; 0 for all. */
void put_syscalls(json_t *document, Query *query, guint limit);
/* "1,204 calls, 31 failed, taking 1.20 s; mostly read, futex"; NULL if none were traced. */
const char *describe_syscalls(TextPrinter *out, const json_t *document);

/* The view mpi. The page needs the account too. */
void put_mpi(json_t *document, const ViewRequest *request, const MpiAccount *account);
void print_mpi(const ViewRequest *request, const json_t *document, TextPrinter *out);
