/*
 * Sizes and times as people type and read them. Nothing here depends on the locale.
 * The parsers fail with ERROR_USAGE. Strings are the caller's to free.
 */
#pragma once

#include <glib.h>

#define NS_PER_SECOND G_GUINT64_CONSTANT(1000000000)

/* "2G", "2GB", "2GiB", "512m", "1.5g", "100B": all binary. Only zero needs no unit. */
gboolean parse_size(const char *text, guint64 *bytes, GError **error);

/*
 * "250ms", "90s", "5min", "1.5h", "2d", or a clock as in Slurm: "01:30:00", "2-12:00:00".
 * Only zero needs no unit. "10:30" is refused, since people disagree on what it means.
 */
gboolean parse_duration(const char *text, guint64 *ns, GError **error);

/* "FROM:TO", "FROM:", ":TO", or one moment, for which `from` equals `to`. No TO: G_MAXUINT64. */
gboolean parse_time_range(const char *text, guint64 *from_ns, guint64 *to_ns, GError **error);

/* "5%" or "0.5%", as a fraction. Only zero needs no unit. */
gboolean parse_percent(const char *text, double *fraction);

/* "512 B", "1.50 KiB", "12.3 MiB", "640 GiB" */
char *format_size(guint64 bytes);

/* "850 ns", "4.00 ms", "12.3 s", "5 min 02 s", "26 h 05 min" */
char *format_duration(guint64 ns);

/* "1,234,567" */
char *format_count(guint64 count);

/* "12.3%" of a fraction */
char *format_percent(double fraction);
