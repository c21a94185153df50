/* The flame graph of two profiles. That of one is flame_graph_format. */
#pragma once

#include "profile/query.h"

/*
 * Call paths are matched by name, as the rows of a diff are: red took more in `changed`, and blue
 * less. The picture is SVG unless `path` ends otherwise; NULL is stdout. Fails unless both have
 * stacks, and measured metrics of one unit.
 */
gboolean flame_graph_save_diff(Query *base, Query *changed, const char *path, GError **error);
