/* Reads Valgrind's XML into a collector: each document becomes an image, with its errors. */
#pragma once

#include "profile/profile.h"

typedef struct ValgrindReader ValgrindReader;

typedef struct {
    guint documents;
    guint64 damaged_line; /* the number of the first; 0 if there is none */
    gboolean has_other_tool;
} ValgrindSummary;

/* Borrows its arguments. A document joins the collector's process of its pid, or adds one. */
ValgrindReader *valgrind_reader_new(Profile *profile, Collector *collector);

/* Says of each process not followed to its end that errors may be missing; and frees it. */
void valgrind_reader_finish(ValgrindReader *reader);

/* `is_unseen` if Valgrind cannot replace the executable's allocator. */
void valgrind_reader_open(ValgrindReader *reader, gboolean is_unseen);
void valgrind_reader_feed(ValgrindReader *reader, const char *line, guint64 number);
ValgrindSummary valgrind_reader_close(ValgrindReader *reader);

void valgrind_warn_of_damage(Profile *profile, const char *path, ValgrindSummary summary);

/* For a process of which there is no document. */
void valgrind_missed(Profile *profile, Process *process, Engine engine);

/* For the inspections from `first` on, whose file nobody kept from being overwritten. */
void valgrind_unwatched(Profile *profile, guint first);
