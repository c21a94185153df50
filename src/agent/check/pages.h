/* Reads memory that may be huge and untouched, protected, or a file's that has since been cut
 * short. */
#pragma once

#include "agent/check/ranges.h"

#pragma GCC visibility push(hidden)

typedef struct PageReader PageReader;
typedef void WordsVisit(const uintptr_t *words, size_t count, void *data);

/* NULL if there is no memory. */
PageReader *pages_open(void);
void pages_close(PageReader *reader);

/* Visits copies of the aligned words that the process can have written. */
void pages_read(PageReader *reader, Range range, WordsVisit *visit, void *data);

#pragma GCC visibility pop
