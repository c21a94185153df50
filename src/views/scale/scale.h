/* The output of `assay scale`. */
#pragma once

#include "analysis/scaling/scaling.h"
#include "views/text/view.h"

#define SCALE_TEXT_ROWS 10

/* With at most `limit` functions; with 0, all. The caller owns it. */
json_t *scale_document(const Scaling *scaling, guint limit);
/* Warnings are left out: they belong on stderr. */
void scale_print_text(const json_t *document, FILE *file);
