#pragma once

#include <glib.h>

/* libFuzzer's entry. -1 keeps an input out of the corpus. */
int LLVMFuzzerTestOneInput(const guint8 *bytes, gsize size);

/* Writes a file in a folder of this process's own, under TMPDIR. The caller frees the path. */
char *scratch_file(const char *name, const guint8 *bytes, gsize size);

/* The views take many times as long as a parser, so only some inputs are shown. */
static inline gboolean is_worth_showing(gsize size)
{
    return size % 8 == 0;
}
