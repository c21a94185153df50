#include "base/text.h"

#include <string.h>

char *text_printable(const char *text)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        gboolean valid = character < (gunichar)-2;
        if (valid && g_unichar_isprint(character))
            g_string_append_unichar(out, character);
        else if (valid && character > 0x7f)
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_printf(out, "\\x%02x", (guchar)*text);
        text = valid ? g_utf8_next_char(text) : text + 1;
    }
    return g_string_free(out, FALSE);
}

char *text_valid(const char *text)
{
    GString *out = g_string_new(NULL);
    for (const char *stray; !g_utf8_validate(text, -1, &stray); text = stray + 1) {
        g_string_append_len(out, text, stray - text);
        g_string_append_printf(out, "\\x%02x", (guchar)*stray);
    }
    return g_string_free(g_string_append(out, text), FALSE);
}

static guint columns_of(const char *utf8)
{
    gunichar character = g_utf8_get_char(utf8);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

guint text_width(const char *printable)
{
    guint width = 0;
    for (; *printable; printable = g_utf8_next_char(printable))
        width += columns_of(printable);
    return width;
}

const char *text_offset(const char *name)
{
    return g_strrstr(name, "+0x");
}

const char *text_final_offset(const char *name)
{
    const char *offset = text_offset(name);
    return offset && !offset[3 + strspn(offset + 3, G_CSET_DIGITS "abcdef")] ? offset : NULL;
}

char *text_clipped(const char *text, guint width)
{
    static const char dots[] = "...";
    g_autofree char *printable = text_printable(text);
    if (text_width(printable) <= width)
        return g_steal_pointer(&printable);
    /* All that tells one nameless function of a module from the next. */
    const char *last = text_final_offset(printable);
    g_autofree char *offset = g_strdup(last && strlen(last) <= width / 2 ? last : "");
    char *end = printable;
    for (gsize used = strlen(dots) + strlen(offset); *end && (used += columns_of(end)) <= width;)
        end = g_utf8_next_char(end);
    *end = '\0';
    return g_strconcat(printable, dots, offset, NULL);
}

char *text_shell_word(const char *word)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)])
        return g_strdup(word);
    g_autofree char *printable = text_printable(word);
    if (g_str_equal(printable, word))
        return g_shell_quote(word);
    g_autofree char *escaped = g_strescape(word, NULL);
    g_auto(GStrv) pieces = g_strsplit(escaped, "'", -1);
    g_autofree char *joined = g_strjoinv("\\'", pieces);
    return g_strconcat("$'", joined, "'", NULL);
}

char *text_shell_command(const char *const *words)
{
    GString *out = g_string_new(NULL);
    for (; *words; words++) {
        g_autofree char *word = text_shell_word(*words);
        g_string_append_printf(out, out->len ? " %s" : "%s", word);
    }
    return g_string_free(out, FALSE);
}

char *text_hex(const guint8 *bytes, gsize size)
{
    GString *hex = g_string_new(NULL);
    for (gsize i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, FALSE);
}
