/* A page's data is a set of named parts. web/page/types.js describes them. */
#pragma once

#include "html/dimensions.h"
#include "views/text/view.h"

/*
 * Adds the parts `dimensions`, `code`, `metrics`, and those that the last names. With `over_time`
 * they tell when each value arose, and `activity`, `thread_times`, `mpi_times` and `heap` are among
 * them.
 */
void put_metric_parts(json_t *parts, const ViewRequest *request, gboolean over_time);

/*
 * Adds `mpi` and the tables that it names, if calls of MPI were counted. `intervals` has the page's
 * numbers of the profile's, or is NULL if time is not kept.
 */
void put_mpi_part(json_t *parts, const ViewRequest *request, Dimensions *dimensions,
                  const guint32 *intervals);

/* Fills `files`, by path, with the text around `frames`: from the first on, while there is room. */
void put_excerpts(json_t *files, const Query *query, const GPtrArray *frames);

/*
 * Puts, under each of the kernel's counters, what it gained in each of some equal parts of the
 * time, and under `spans_ns` how finely that is known. The profile needs KEEP_ALL_SERIES, and has
 * one recording.
 */
void put_gains(json_t *object, const Query *query);

/* Writes the page. Each part is embedded by itself, so that the page parses only what it shows. */
gboolean page_file_save(const json_t *parts, const char *path, GError **error);
