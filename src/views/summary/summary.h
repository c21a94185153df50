/* The parts of the summary. */
#pragma once

#include "analysis/measures/study.h"
#include "views/check/check.h"
#include "views/cost/cost.h"
#include "views/job/job.h"

#define SUMMARY_TEXT_ROWS 6

void print_summary(const ViewRequest *request, const json_t *document, TextPrinter *out);
/* "3.00 s (user ...)", or NULL. */
const char *describe_cpu(TextPrinter *out, const json_t *document);

/* `study` is of the request's query. Returns the view of the first finding, or NULL. */
const char *put_findings(json_t *document, const ViewRequest *request, Study *study);
gboolean has_finding(const json_t *document, const char *code);
/* With a limit, the lesser ones have only their titles. */
void print_findings(const json_t *document, guint limit, TextPrinter *out);

void put_efficiency(json_t *document, const Study *study);
/* NULL if there is nothing to say. */
const char *describe_efficiency(TextPrinter *out, const json_t *summary);

/*
 * The job's limit, why it was killed, what held the RAM, and what grows. Returns whether what held
 * the RAM is known, and explains the job's end.
 */
gboolean put_memory(json_t *memory, Query *query, guint limit, guint64 wall_ns);
/* Each gives a sentence or two from the whole summary, or NULL if there is nothing to say. */
const char *describe_limit(TextPrinter *out, const json_t *summary);
const char *describe_resident(TextPrinter *out, const json_t *summary);
const char *describe_growth(TextPrinter *out, const json_t *summary);

/* For inputs that hold only the kernel's figures over time, as prmon.txt does. */
void build_resource_summary(const ViewRequest *request, json_t *document);
/* All but the notes and the next command. */
void print_resource_summary(const json_t *document, TextPrinter *out);
