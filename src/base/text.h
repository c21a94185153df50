/* Users' text (names, paths, arguments) may hold any bytes. Results are the caller's to free. */
#pragma once

#include <glib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Valid UTF-8 on one line: control characters and stray bytes become \xNN or \uNNNN. */
char *text_printable(const char *text);

/* Valid UTF-8: stray bytes become \xNN, and all else stays. */
char *text_valid(const char *text);

/* The terminal columns that printable text takes. */
guint text_width(const char *printable);

/* Where "+0x" starts in a name that stands in for a symbol, like libm.so.6+0x1f; or NULL. */
const char *text_offset(const char *name);

/* The same, but NULL unless only hexadecimal digits follow it. */
const char *text_final_offset(const char *name);

/* Printable text of at most `width` columns, with "..." where it was cut. A last +0x1f stays. */
char *text_clipped(const char *text, guint width);

/* A printable word that a shell reads back as `word`. */
char *text_shell_word(const char *word);

/* The same for a list of words that ends with NULL. */
char *text_shell_command(const char *const *words);

/* Lower-case, two digits for each byte. */
char *text_hex(const guint8 *bytes, gsize size);
