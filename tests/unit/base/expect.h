#pragma once

#include <glib.h>

/* Frees `text`. */
static inline void expect_text(char *text, const char *expected)
{
    g_assert_cmpstr(text, ==, expected);
    g_free(text);
}
