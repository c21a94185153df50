#include "load/load.h"

#include "base/containers.h"
#include "base/error.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "defects/coverage.h"
#include "load/clocks.h"
#include "load/inputs.h"
#include "load/names.h"
#include "load/passes.h"
#include "load/records/file.h"
#include "recording/reader.h"

#include <stdlib.h>

const Filter no_filter;

/* A file whose Run record is lost belongs with the others of its folder. */
static Recording *recording_for(Profile *profile, const char *input, const char *real_path,
                                const char *run_id)
{
    g_autofree char *folder_text = g_path_get_dirname(real_path);
    const char *folder = profile_string(profile, folder_text);
    run_id = profile_string(profile, run_id);
    foreach(Recording, recording, profile->recordings) {
        if (recording->folder != folder)
            continue;
        if (!recording->run_id)
            recording->run_id = run_id;
        if (!run_id || recording->run_id == run_id)
            return recording;
    }
    Recording *recording = profile_add_recording(profile);
    recording->path = profile_string(profile, input);
    recording->folder = folder;
    recording->run_id = run_id;
    return recording;
}

/* Looks at the first record only: time zero must be known before any file is read. */
static gboolean add_collector(Profile *profile, const char *input, const char *path,
                              GHashTable *seen, GArray *clocks, GError **error)
{
    g_autoptr(Reader) reader = reader_open(path, error);
    if (!reader)
        return FALSE;
    char *real_path = realpath(path, NULL);
    if (!real_path)
        real_path = g_strdup(path);
    if (!g_hash_table_add(seen, real_path))
        return TRUE;

    const Assay__Run *run = reader_next_run(reader);
    Recording *recording = recording_for(profile, input, real_path, run ? run->run_id : NULL);
    Collector *collector = recording_add_collector(recording);
    collector->path = profile_string(profile, path);
    if (run && run->start_unix_ns > 0) {
        HostClock clock = host_clock(collector, run);
        g_array_append_val(clocks, clock);
    }
    return TRUE;
}

static void warn_of_other_launches(Profile *profile, const char *input, const char *file,
                                   const GPtrArray *others)
{
    g_autofree char *folder = g_path_get_dirname(file), *newest = text_shell_word(folder);
    profile_warn(profile, "other-launches",
                 "%s holds %u launches, and this is the newest, %s; for the one before: assay "
                 "report %s",
                 input, others->len + 1, newest, (const char *)others->pdata[0]);
}

static gboolean add_collectors(Profile *profile, const char *const *inputs, Progress *progress,
                               GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) clocks = g_array_new(FALSE, FALSE, sizeof(HostClock));
    for (; *inputs; inputs++) {
        g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GPtrArray) files = input_files(*inputs, others, error);
        if (!files)
            return FALSE;
        if (others->len)
            warn_of_other_launches(profile, *inputs, files->pdata[0], others);
        progress_begin(progress, "opening files", files->len);
        foreach(const char, path, files) {
            if (!add_collector(profile, *inputs, path, seen, clocks, error))
                return FALSE;
            progress_step(progress);
        }
    }
    clocks_align(profile, clocks);
    return TRUE;
}

static gboolean check_time_range(const Profile *profile, GError **error)
{
    guint64 longest = 0;
    foreach(const Recording, recording, profile->recordings)
        longest = MAX(longest, recording->duration_ns);
    if (profile->from_ns <= longest)
        return TRUE;
    g_autofree char *length = format_duration(longest);
    return fail(error, ERROR_INPUT, "the recording covers only %s: give --time within that",
                length);
}

static int earliest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(Crash *const *)a)->time_ns, (*(Crash *const *)b)->time_ns);
}

static int by_thread_and_stack(gconstpointer left, gconstpointer right)
{
    const Sample *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->stack, b->stack);
}

static Profile *read_files(const char *const *inputs, const LoadOptions *options,
                           guint64 scan_wanted_ns, GError **error)
{
    g_autoptr(Progress) progress = options->shows_progress ? progress_new() : NULL;
    g_autoptr(Profile) profile = profile_new();
    profile->from_ns = options->from_ns;
    profile->to_ns = options->to_ns;
    profile->search = options->names.search;
    if (!add_collectors(profile, inputs, progress, error))
        return NULL;
    foreach(const Recording, recording, profile->recordings)
        foreach(Collector, collector, recording->collectors)
            collector->scan_wanted_ns = scan_wanted_ns;
    return load_files(profile, options, progress, error) ? g_steal_pointer(&profile) : NULL;
}

Profile *profile_read(const char *const *inputs, const LoadOptions *options, GError **error)
{
    g_autoptr(Profile) profile = read_files(inputs, options, 0, error);
    if (!profile)
        return NULL;
    /* The job's peak is known only now, and a profile keeps just one scan of each file. */
    ScanMoment moment = scan_moment_find(profile, options->scans_among);
    if (moment.needs_other_scans) {
        profile_free(profile);
        if (!(profile = read_files(inputs, options, moment.time_ns, error)))
            return NULL;
    }
    scans_cut_to(profile, options->scans_among, moment);
    settle_levels(profile);
    explain_recordings(profile);
    load_engines(profile);
    g_ptr_array_sort(profile->crashes, earliest_first);
    /* Or their order would depend on how the files were shared among threads. */
    g_array_sort(((Metric *)profile->metrics->pdata[METRIC_GROWTH])->samples, by_thread_and_stack);
    return g_steal_pointer(&profile);
}

static void mask_command(char ***command)
{
    g_auto(GStrv) plain = *command;
    *command = secrets_mask_command(plain);
}

/* For other tools' files, and the recordings of versions that masked nothing. */
static void mask_commands(Profile *profile)
{
    foreach(const Recording, recording, profile->recordings)
        foreach(Collector, collector, recording->collectors)
            mask_command(&collector->command);
    foreach(Process, process, profile->processes)
        mask_command(&process->command);
}

gboolean profile_complete(Profile *profile, const LoadOptions *options, GError **error)
{
    if (!check_time_range(profile, error))
        return FALSE;
    g_autoptr(Progress) progress = options->shows_progress ? progress_new() : NULL;
    progress_begin(progress, "resolving names", 0);
    profile_resolve_names(profile, &options->names);
    mask_commands(profile);
    profile_assign_traits(profile);
    explain_uncounted_mpi(profile);
    call_stacks_settle(profile);
    defects_suppress(profile);
    derive_leaked(profile);
    profile_simplify_openmp(profile);
    profile_tell_namesakes_apart(profile);
    profile->no_label = profile_stack(profile, 0, profile_label_value(profile, MARKER_NO_LABEL));
    if (options->last_rise_among)
        load_last_rise(profile, options->last_rise_among);
    return TRUE;
}

Profile *profile_load(const char *const *inputs, const LoadOptions *options, GError **error)
{
    g_autoptr(Profile) profile = profile_read(inputs, options, error);
    return profile && profile_complete(profile, options, error) ? g_steal_pointer(&profile) : NULL;
}
