/* Reports as one web page. Its code is in web/page, where types.js describes what it is given. */
#pragma once

#include "analysis/measures/comparison.h"
#include "views/views.h"

/* Fails if `path` is a recording or its folder, as when the page's name was forgotten. */
gboolean html_check_path(const char *path, GError **error);

/* Time can be explored if the profile has all series and flow steps. "-" is stdout. */
gboolean html_save_report(const ViewRequest *request, const char *path, GError **error);

gboolean html_save_diff(const Comparison *comparison, const char *path, GError **error);

/* `document` is that of scale_document(). */
gboolean html_save_scale(json_t *document, const char *path, GError **error);
