#include "cli/conclude.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/recording.h"
#include "load/load.h"
#include "recording/reader.h"
#include "symbols/elf/extract.h"
#include "views/views.h"
#include <sys/wait.h>
#include <unistd.h>

char *as_argument(const char *input)
{
    return g_strconcat(*input == '-' ? "./" : "", input, NULL);
}

/* Once a whole folder's names are stored, nothing needs them. */
static void remove_extracts(const char *folder)
{
    g_autofree char *names = g_build_filename(folder, RECORDING_NAMES_FILE, NULL);
    g_autoptr(GDir) listing = access(names, F_OK) == 0 ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (extract_has_name(name))
            unlink(path);
    }
}

Profile *conclude_load(const char *input, char **binaries, gboolean shows_progress, GError **error)
{
    g_autofree char *path = as_argument(input);
    LoadOptions options = LOAD_OPTIONS_DEFAULT;
    options.names.search.elf.binaries = binaries;
    options.names.search.elf.stays_offline = TRUE; /* a job must not wait for a server to end */
    options.shows_progress = shows_progress;
    Profile *profile = profile_load((const char *const[]){path, NULL}, &options, error);
    if (profile)
        remove_extracts(path);
    return profile;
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

typedef struct {
    const char *input;
    char **binaries;
    const View *view; /* with none, the names are only resolved */
    int limit;
    gboolean explains_failure;
} FinalReport;

static gboolean load_and_print(const FinalReport *showing, GError **error)
{
    g_autoptr(Profile) profile =
        conclude_load(showing->input, showing->binaries, showing->view != NULL, error);
    if (!profile || !showing->view)
        return profile != NULL;
    Filter everything = {0};
    g_autoptr(Query) query = query_new(profile, &everything, error);
    g_autofree char *path = as_argument(showing->input);
    const char *const inputs[] = {path, NULL};
    if (query)
        conclude_print(showing->view,
                       (ViewRequest){.query = query, .limit = showing->limit, .arguments = inputs});
    return query != NULL;
}

static gboolean show(gconstpointer data)
{
    const FinalReport *showing = data;
    g_autoptr(GError) error = NULL;
    if (!load_and_print(showing, &error) && showing->explains_failure)
        complain("%s", error->message);
    return !error;
}

gboolean conclude_in_child(const Folder *folder, gboolean (*report)(gconstpointer data),
                           gconstpointer data)
{
    int death;
    gboolean result = folder_run_in_child(folder, report, data, &death);
    if (death && death != W_EXITCODE(0, SIGINT)) {
        g_autofree char *how = describe_wait_status(death), *word = text_shell_word(folder->path);
        complain("the report %s, perhaps for lack of memory (see ulimit -v); the recording is "
                 "kept: assay report %s",
                 how, word);
    }
    return result;
}

void conclude_recording(const Folder *folder, const Outcome *outcome, gboolean quiet)
{
    /* A failed write has been named already. */
    FinalReport showing = {folder->path, outcome->binaries, quiet ? NULL : &summary_view,
                           ROWS_DEFAULT, !outcome->write_error};
    conclude_in_child(folder, show, &showing);
}

void conclude_crash(const Folder *folder, const Outcome *outcome)
{
    conclude_in_child(folder, show,
                      &(FinalReport){folder->file, outcome->binaries, &crash_view, 1, FALSE});
}
