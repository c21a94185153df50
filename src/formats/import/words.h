/* Numbers in a file that was written on another machine. */
#pragma once

#include <glib.h>

typedef struct {
    gsize size;
    gboolean is_big_endian;
} WordLayout;

static inline guint64 word_at(WordLayout layout, const guint8 *words, gsize index)
{
    const guint8 *bytes = words + index * layout.size;
    guint64 word = 0;
    for (gsize i = 0; i < layout.size; i++)
        word = word << 8 | bytes[layout.is_big_endian ? i : layout.size - 1 - i];
    return word;
}
