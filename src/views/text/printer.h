/* Prints documents as text. Whatever passes through here is safe for a terminal. */
#pragma once

#include "base/text.h"
#include "views/text/document.h"

#define LINE_WIDTH 100
/* Of the text after the label in a list of facts. */
#define FACT_INDENT 13

typedef struct {
    FILE *file;
    gboolean colour;
    GPtrArray *strings; /* the results of the show functions, which live as long as the printer */
    GPtrArray *rows;    /* of the table that is being filled */
} TextPrinter;

/* In colour if the file is a terminal and NO_COLOR allows it. */
TextPrinter printer_on(FILE *file);
void printer_clear(TextPrinter *out);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TextPrinter, printer_clear)

/* Takes over `text`, and frees it with the printer. */
const char *printer_keep(TextPrinter *out, char *text);
/* Takes a format and its arguments, as printf() does. */
#define printer_format(out, ...) printer_keep(out, g_strdup_printf(__VA_ARGS__))
#define printer_clip(out, text, width) printer_keep(out, text_clipped(text, width))

void printer_line(TextPrinter *out, const char *text);
#define printer_printf(out, ...) printer_line(out, printer_format(out, __VA_ARGS__))
void printer_heading(TextPrinter *out, const char *text);
/* The label fills `indent` columns. The text is broken between words to fit a line. */
void printer_field(TextPrinter *out, const char *label, guint indent, const char *text);
/* One of a list of facts; nothing for NULL. */
void printer_fact(TextPrinter *out, const char *label, const char *text);
/* A field on one line, for text that is to be copied. */
void printer_verbatim_field(TextPrinter *out, const char *label, guint indent, const char *text);

/* Makes a member of an object into text. NULL if it is null. See get_member() for keys. */
typedef const char *(*Show)(TextPrinter *out, const json_t *object, const char *key);

const char *show_text(TextPrinter *out, const json_t *object, const char *key);
const char *show_basename(TextPrinter *out, const json_t *object, const char *key);
const char *show_id(TextPrinter *out, const json_t *object, const char *key);
const char *show_count(TextPrinter *out, const json_t *object, const char *key);
const char *show_nonzero_count(TextPrinter *out, const json_t *object, const char *key);
const char *show_size(TextPrinter *out, const json_t *object, const char *key);
const char *show_duration(TextPrinter *out, const json_t *object, const char *key);
const char *show_share(TextPrinter *out, const json_t *object, const char *key);
const char *show_command(TextPrinter *out, const json_t *object, const char *key);
const char *show_estimated_size(TextPrinter *out, const json_t *object, const char *key);
const char *show_estimated_duration(TextPrinter *out, const json_t *object, const char *key);

/* Of an allocation site: "file.c:12", or failing that its module. */
const char *show_place(TextPrinter *out, const json_t *site, const char *key);
/* "at 3.20 s (99.1% of peak RSS)", for a metric that comes from a scan; else NULL. */
const char *describe_scan(TextPrinter *out, const json_t *document);

/* For values of the metric that put_metric() has put into `document`. */
Show show_for_metric(const json_t *document);
/* "CPU time: 1.20 s in 300 samples", or why it was not measured. */
const char *describe_metric(TextPrinter *out, const json_t *document);

/* "rank 3" or "ranks 0,2-63" */
const char *show_ranks(TextPrinter *out, const json_t *object, const char *key);
/* "rank 1 on node7, process 412, thread 415 (solver)" */
const char *describe_thread(TextPrinter *out, const json_t *object);

/* The same from values. The caller frees these. */
char *format_command(char *const *words); /* NULL if there are none */
char *format_ranks(const char *list);     /* NULL for NULL or "" */
char *format_amount(MetricUnit unit, gboolean is_estimate, guint64 value);
/* "1 block", "1,024 blocks" */
char *format_counted(guint64 count, const char *noun);

/* Whether the rows' hosts differ, which makes them worth a column. */
gboolean hosts_differ(const json_t *rows);
/* Whether some row's count is above 1, which makes it worth a column. */
gboolean any_has_several(const json_t *rows, const char *key);

/* "... and 12 more; '--limit 0' shows all", unless the count is 0. */
void print_more(TextPrinter *out, guint64 count, const char *more);
#define print_omitted(out, document) print_more(out, get_figure(document, "omitted_rows"), "more")
/* "not measured" for NULL */
const char *or_not_measured(const char *text);

typedef struct {
    const char *heading;
    const char *key;
    Show show;        /* NULL if the caller fills the cell */
    gboolean is_text; /* set to the left */
    guint max_width;  /* 0: any */
} Column;

typedef enum {
    TABLE_PLAIN,  /* with a dash for null */
    TABLE_SPARSE, /* with nothing for null */
    TABLE_NARROW, /* plain, with the last column cut to fit a line */
} TableStyle;

/*
 * A table is filled row by row, and then printed. `columns` ends with one that has no heading, and
 * one in which all is null is left out. Returns the row's cells, which the caller may still change.
 */
const char **printer_add_row(TextPrinter *out, const Column *columns, const json_t *row);
void printer_end_table(TextPrinter *out, const Column *columns, TableStyle style);

/* Both steps, for all of `rows`. */
void printer_styled_table(TextPrinter *out, const Column *columns, const json_t *rows,
                          TableStyle style);
#define printer_table(out, columns, rows) printer_styled_table(out, columns, rows, TABLE_PLAIN)
#define printer_sparse_table(out, columns, rows) \
    printer_styled_table(out, columns, rows, TABLE_SPARSE)
#define printer_narrow_table(out, columns, rows) \
    printer_styled_table(out, columns, rows, TABLE_NARROW)
