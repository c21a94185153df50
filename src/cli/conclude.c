#include "cli/conclude.h"
#include "profile/load.h"
#include "views/views.h"
#include <unistd.h>

/* With no view it only resolves the names. */
static gboolean show(const char *input, char **binaries, const View *view, int limit,
                     GError **error)
{
    g_autofree char *path = g_strconcat(*input == '-' ? "./" : "", input, NULL);
    const char *const inputs[] = {path, NULL};
    LoadOptions options = LOAD_OPTIONS_DEFAULT;
    options.names.search.binaries = binaries;
    options.names.search.stays_offline = TRUE; /* a job must not wait for a server to end */
    options.shows_progress = view != NULL;
    g_autoptr(Profile) profile = profile_load(inputs, &options, error);
    if (!profile || !view)
        return profile != NULL;
    Filter everything = {0};
    g_autoptr(Query) query = query_new(profile, &everything, error);
    if (!query)
        return FALSE;

    /* Buffered, so that other ranks' output does not land inside ours. */
    FILE *file = fdopen(dup(STDERR_FILENO), "w");
    if (!file)
        return TRUE;
    setvbuf(file, NULL, _IOFBF, BUFSIZ);
    fputc('\n', file);
    view_print_text(
        view, (ViewRequest){.query = query, .limit = limit, .arguments = inputs, .is_brief = TRUE},
        file);
    fclose(file);
    return TRUE;
}

gboolean conclude_recording(const char *folder, char **binaries, gboolean quiet, GError **error)
{
    return show(folder, binaries, quiet ? NULL : &summary_view, ROWS_DEFAULT, error);
}

void conclude_crash(const char *file, char **binaries)
{
    show(file, binaries, &crash_view, 1, NULL);
}
