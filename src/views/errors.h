/* What a check found, with equal errors merged, and what it could not have found. */
#pragma once

#include "views/views.h"

gboolean profile_is_check(const Profile *profile);
/* Whether the chosen processes have an error that is not suppressed. */
gboolean has_errors(Query *query);

/* For the view's own files. */
/* Returns the kinds that were looked for, to the end, in some chosen process. */
DefectKinds put_coverage(json_t *document, const Query *query);
void print_errors(const ViewRequest *request, const json_t *document, Page *page);
