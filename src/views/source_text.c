#include "views/source_text.h"

#include "base/containers.h"
#include "base/text.h"
#include "base/units.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define LARGEST_SOURCE (16 << 20)

struct Sources {
    Profile *profile;
    gint64 start_unix_ns; /* of the earliest recording that knows it */
    GHashTable *files;
};

static void free_file(gpointer data)
{
    g_ptr_array_unref(((SourceFile *)data)->lines);
    g_free(data);
}

Sources *sources_new(Profile *profile)
{
    Sources *sources = g_new(Sources, 1);
    *sources = (Sources){profile, G_MAXINT64, g_hash_table_new_full(NULL, NULL, NULL, free_file)};
    foreach(const Recording, recording, profile->recordings)
        if (recording->start_unix_ns)
            sources->start_unix_ns = MIN(sources->start_unix_ns, recording->start_unix_ns);
    return sources;
}

void sources_free(Sources *sources)
{
    g_hash_table_unref(sources->files);
    g_free(sources);
}

/* Compilers end a line at LF, at CR LF, and at CR alone. */
static void split_lines(const char *text, GPtrArray *lines)
{
    text += g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    while (*text) {
        gsize length = strcspn(text, "\r\n");
        g_ptr_array_add(lines, g_strndup(text, length));
        text += length;
        text += text[0] == '\r' && text[1] == '\n' ? 2 : *text != '\0';
    }
}

static void mark_changed(Sources *sources, SourceFile *file, const char *how)
{
    if (!file->is_changed)
        profile_note(sources->profile, "source-changed",
                     "%s is %s, so the lines shown may not be those that ran", file->path, how);
    file->is_changed = TRUE;
}

/* Returns why it cannot, or NULL. */
static const char *read_file(Sources *sources, SourceFile *file)
{
    struct stat status;
    g_autofree char *text = NULL;
    gsize size;
    if (stat(file->path, &status) != 0)
        return g_strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "Not a regular file";
    if (status.st_size > LARGEST_SOURCE)
        return g_strerror(EFBIG);
    /* The files of /proc have no size, and some never end. */
    if (status.st_size && !g_file_get_contents(file->path, &text, &size, NULL))
        return "Not readable";
    if (text && strlen(text) != size)
        return "Not a text file";
    if (text)
        split_lines(text, file->lines);
    if (status.st_mtime > sources->start_unix_ns / (gint64)NS_PER_SECOND)
        mark_changed(sources, file, "newer than the run");
    return NULL;
}

const SourceFile *sources_get(Sources *sources, const char *path, guint32 line)
{
    path = profile_string(sources->profile, path);
    SourceFile *file = g_hash_table_lookup(sources->files, path);
    if (!file) {
        file = g_new(SourceFile, 1);
        *file = (SourceFile){.path = path, .lines = g_ptr_array_new_with_free_func(g_free)};
        file->problem = read_file(sources, file);
        g_hash_table_insert(sources->files, (gpointer)path, file);
    }
    if (!file->problem && line > file->lines->len)
        mark_changed(sources, file, "shorter than it was");
    return file;
}

const char *source_file_line(const SourceFile *file, guint32 line)
{
    return line && line <= file->lines->len ? file->lines->pdata[line - 1] : NULL;
}

static gsize indent_of(const char *line)
{
    return strspn(line, " \t");
}

static gboolean closes_function(const char *line)
{
    return g_regex_match_simple("^\\s*(}|(?i)end\\s*($|!|function|subroutine|program|procedure))",
                                line, G_REGEX_RAW, 0);
}

/* Debug information says where a function is declared, but not where its text ends. */
guint32 source_file_function_end(const SourceFile *file, guint32 first_line, guint32 known_line)
{
    const char *first = source_file_line(file, first_line), *line;
    if (!first)
        return 0;
    if (known_line == first_line && strchr(first, '}'))
        return first_line;
    for (guint32 number = known_line; (line = source_file_line(file, number)); number++)
        if (indent_of(line) <= indent_of(first) && closes_function(line))
            return indent_of(line) == indent_of(first) ? number : 0;
    return 0;
}

char *source_line(Profile *profile, const Frame *frame)
{
    if (!frame->file || !frame->line)
        return NULL;
    g_autoptr(Sources) sources = sources_new(profile);
    const char *line =
        source_file_line(sources_get(sources, frame->file, frame->line), frame->line);
    char *stripped = g_strstrip(g_strdelimit(g_strdup(line ? line : ""), "\t", ' '));
    if (!*stripped)
        g_clear_pointer(&stripped, g_free);
    return stripped;
}
