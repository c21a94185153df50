/* Sets of numbers written as "0,2-63", as ranks are. A set is a GArray of Range. */
#pragma once

#include <glib.h>

typedef struct {
    guint32 first, last;
} Range;

GArray *ranges_new(void);
void ranges_add(GArray *ranges, guint32 number);
gboolean ranges_contain(const GArray *ranges, gint64 number);

/* NULL unless the text is such a list. */
GArray *ranges_parse(const char *text);

/* These sort and join the set's ranges first. Results are the caller's to free. */
guint64 ranges_count(GArray *ranges);
GArray *ranges_missing_below(GArray *ranges, guint32 count);
char *ranges_format(GArray *ranges);
