#include "base/text.h"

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
