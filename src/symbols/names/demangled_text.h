/* Where libiberty's demanglers print. Back references let a short name stand for gigabytes. */
#pragma once

#include <glib.h>
#include <setjmp.h>

typedef struct {
    GString *text; /* borrowed */
    gsize longest;
    jmp_buf too_long; /* for the caller to set */
} DemangledText;

/* A demangler's callback. */
static inline void demangled_text_add(const char *piece, size_t length, void *data)
{
    DemangledText *printer = data;
    if (printer->text->len + length > printer->longest)
        longjmp(printer->too_long, 1);
    g_string_append_len(printer->text, piece, length);
}
