/* The file around a page's data: its policy, style and script. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Each member of `parts` is embedded by itself, so that the page parses only what it shows. */
gboolean shell_save(const json_t *parts, const char *path, GError **error);
