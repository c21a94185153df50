#include "cli/conclude.h"
#include "profile/load.h"
#include "views/views.h"
#include <unistd.h>

char *as_argument(const char *input)
{
    return g_strconcat(*input == '-' ? "./" : "", input, NULL);
}

Profile *conclude_load(const char *input, char **binaries, gboolean shows_progress, GError **error)
{
    g_autofree char *path = as_argument(input);
    LoadOptions options = LOAD_OPTIONS_DEFAULT;
    options.names.search.binaries = binaries;
    options.names.search.stays_offline = TRUE; /* a job must not wait for a server to end */
    options.shows_progress = shows_progress;
    return profile_load((const char *const[]){path, NULL}, &options, error);
}

void conclude_print(const View *view, ViewRequest request)
{
    /* Buffered, so that other ranks' output does not land inside ours. */
    FILE *file = fdopen(dup(STDERR_FILENO), "w");
    if (!file)
        return;
    setvbuf(file, NULL, _IOFBF, BUFSIZ);
    fputc('\n', file);
    request.is_brief = TRUE;
    view_print_text(view, request, file);
    fclose(file);
}

/* With no view it only resolves the names. */
static gboolean show(const char *input, char **binaries, const View *view, int limit,
                     GError **error)
{
    g_autoptr(Profile) profile = conclude_load(input, binaries, view != NULL, error);
    if (!profile || !view)
        return profile != NULL;
    Filter everything = {0};
    g_autoptr(Query) query = query_new(profile, &everything, error);
    g_autofree char *path = as_argument(input);
    const char *const inputs[] = {path, NULL};
    if (query)
        conclude_print(view, (ViewRequest){.query = query, .limit = limit, .arguments = inputs});
    return query != NULL;
}

gboolean conclude_recording(const char *folder, char **binaries, gboolean quiet, GError **error)
{
    return show(folder, binaries, quiet ? NULL : &summary_view, ROWS_DEFAULT, error);
}

void conclude_crash(const char *file, char **binaries)
{
    show(file, binaries, &crash_view, 1, NULL);
}
