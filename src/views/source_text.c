#include "views/source_text.h"
#include "base/units.h"
#include <string.h>
#include <sys/stat.h>

#define LARGEST_SOURCE (16 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *source_line(Profile *profile, const Recording *recording, const Frame *frame)
{
    struct stat status;
    g_autofree char *text = NULL;
    gsize size;
    if (!frame->file || !frame->line || stat(frame->file, &status) != 0 ||
        !S_ISREG(status.st_mode) || status.st_size > LARGEST_SOURCE ||
        !g_file_get_contents(frame->file, &text, &size, NULL))
        return NULL;

    /* Compilers end a line at LF, at CR LF, and at CR alone. */
    const char *line =
        text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (guint32 number = 1; *line && number < frame->line; number++) {
        line += strcspn(line, "\r\n");
        line += g_str_has_prefix(line, "\r\n") ? 2 : *line != '\0';
    }
    if (recording->start_unix_ns &&
        status.st_mtime > recording->start_unix_ns / (gint64)NS_PER_SECOND)
        profile_note(profile, "source-changed",
                     "%s is newer than the run, so the lines shown may not be those that ran",
                     frame->file);
    char *stripped = g_strstrip(g_strdelimit(g_strndup(line, strcspn(line, "\r\n")), "\t", ' '));
    if (!*stripped)
        g_clear_pointer(&stripped, g_free);
    return stripped;
}
