/* The page of `assay scale`. */
#include "html/html.h"
#include "html/parts.h"

gboolean html_save_scale(json_t *document, const char *path, GError **error)
{
    json_auto_t *parts = json_object();
    json_t *page = put_object(parts, "page");
    put_text(page, "title", "Scaling");
    put_text(page, "filter", "");
    json_object_set(parts, "scale", document);
    return page_file_save(parts, path, error);
}
