#include "cli/conclude.h"

#include "profile/load.h"
#include "views/views.h"

#include <unistd.h>

gboolean conclude_recording(const char *folder, char **binaries, gboolean quiet, GError **error)
{
    g_autofree char *path = g_strconcat(*folder == '-' ? "./" : "", folder, NULL);
    const char *const inputs[] = {path, NULL};
    LoadOptions options = LOAD_OPTIONS_DEFAULT;
    options.names.search.binaries = binaries;
    g_autoptr(Profile) profile = profile_load(inputs, &options, error);
    if (!profile || quiet)
        return profile != NULL;

    Filter everything = {0};
    g_autoptr(Query) query = query_new(profile, &everything, error);
    if (!query)
        return FALSE;
    /* Buffered, so that other ranks' output does not land inside the summary. */
    FILE *file = fdopen(dup(STDERR_FILENO), "w");
    if (!file)
        return TRUE;
    setvbuf(file, NULL, _IOFBF, BUFSIZ);
    fputc('\n', file);
    view_print_text(&summary_view, (ViewRequest){query, ROWS_DEFAULT, inputs}, file);
    fclose(file);
    return TRUE;
}
