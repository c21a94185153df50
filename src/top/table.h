/* Rows of figures, in no order and with no thought of a screen. */
#pragma once

#include <glib.h>
#include <math.h>

#define MAX_FIELDS 16

typedef enum {
    FIELD_TEXT,
    FIELD_ID, /* a whole number that is no amount, and so sorts from the lowest */
    FIELD_COUNT,
    FIELD_SIZE,
    FIELD_PERCENT, /* held as a fraction */
    FIELD_TIME,    /* held in nanoseconds */
} FieldKind;

/* A column. A table's last one is text, and takes the room that is left. */
typedef struct {
    const char *title;
    FieldKind kind;
    guint8 width;      /* at least */
    guint8 expendable; /* a narrow screen gives up the highest first, and never 0 */
    const char *help;
} Field;

typedef struct {
    double number; /* NAN if it is not known */
    char *text;    /* the user's bytes, owned by the row; NULL if it is not known */
    gboolean is_estimate;
} Cell;

typedef struct Row {
    guint index; /* in its table */
    const struct Row *parent;
    gboolean is_thread; /* of its parent */
    gboolean has_ended;
    Cell cells[];
} Row;

typedef struct {
    const Field *fields;
    guint field_count;
    guint hidden_fields; /* a bit for each that says nothing here */
    char *caption;       /* owned, or NULL */
    GPtrArray *rows;
} Table;

/* Borrows `fields`, which end with one that has no title. */
Table *table_new(const Field *fields);
Table *table_ref(Table *table);
void table_unref(Table *table);

/* Adds a row of which nothing is known. */
Row *table_add_row(Table *table);
void table_hide_if_unknown(Table *table, guint field);
void table_hide_all_unknown(Table *table);

/* NAN for NOT_MEASURED. */
static inline double known(guint64 figure)
{
    return figure == G_MAXUINT64 ? NAN : (double)figure;
}

/* Of those that are known. */
static inline double known_sum(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static inline gboolean cell_is_known(const Cell *cell)
{
    return cell->text || !isnan(cell->number);
}

/* "-" if it is not known, and "~1.50G" for an estimate. The caller frees it. */
char *cell_format(const Cell *cell, FieldKind kind);
