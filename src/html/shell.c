#include "html/shell.h"

#include "base/error.h"
#include "formats/output.h"
#include "html/html.h"
#include "page_script.h"
#include "page_style.h"
#include "recording/reader.h"

#define SHA256_BYTES 32

/* As a content security policy names the one script or style that it allows. */
static char *digest_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[SHA256_BYTES];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* Only '<' can end a script element or change how it is read, and JSON has it only in strings. */
static int write_json(const char *text, size_t size, void *file)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            fputs("\\u003c", file);
        else
            putc_unlocked(text[i], file);
    }
    return 0;
}

static void write_page(gconstpointer parts, FILE *file)
{
    g_autofree char *script = digest_of(page_script), *style = digest_of(page_style);
    fprintf(file,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'sha256-%s'; style-src 'sha256-%s'; base-uri 'none'; form-action 'none'; "
            "require-trusted-types-for 'script'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>Assay</title>\n<style>%s</style>\n<body>\n"
            "<noscript>This report needs JavaScript. It asks the network for nothing.</noscript>\n",
            script, style, page_style);
    const char *name;
    json_t *part;
    json_object_foreach((json_t *)parts, name, part)
    {
        fprintf(file, "<script type=\"application/json\" id=\"data-%s\">", name);
        json_dump_callback(part, write_json, file, JSON_COMPACT);
        fputs("</script>\n", file);
    }
    fprintf(file, "<script type=\"module\">%s</script>\n</html>\n", page_script);
}

gboolean shell_save(const json_t *parts, const char *path, GError **error)
{
    return output_save(
        &(Output){.path = g_str_equal(path, "-") ? NULL : path, .write = write_page, .data = parts},
        error);
}

gboolean html_check_path(const char *path, GError **error)
{
    if (!*path)
        return fail(error, ERROR_USAGE, "--html takes the page's name, such as report.html");
    if (g_file_test(path, G_FILE_TEST_IS_DIR) || g_str_has_suffix(path, RECORDING_SUFFIX))
        return fail(error, ERROR_USAGE,
                    "--html takes the page's name, and %s is a folder or a recording; try --html "
                    "report.html",
                    path);
    return TRUE;
}
