#include "profile/profile.h"

#include "base/containers.h"
#include "base/error.h"
#include "profile/mpi_state.h"
#include "profile/side_tables.h"

#include <signal.h>
#include <string.h>

/* Linux maps nothing this low, so it is a member or an element at a null pointer. */
#define NEAR_NULL 4096

/* Shared by a profile and its parts. */
typedef struct StringPool {
    GMutex lock;
    GStringChunk *chunk;
} StringPool;

static void clear_strings(gpointer data)
{
    StringPool *strings = data;
    g_mutex_clear(&strings->lock);
    g_string_chunk_free(strings->chunk);
}

static void free_module(gpointer data)
{
    Module *module = data;
    id_table_clear(&module->locations);
    g_free(module);
}

static void free_location(gpointer data)
{
    Location *location = data;
    g_free(location->frames);
    g_free(location);
}

static void free_metric(gpointer data)
{
    Metric *metric = data;
    g_array_unref(metric->samples);
    g_array_unref(metric->steps);
    g_array_unref(metric->calls);
    g_hash_table_unref(metric->unmeasured);
    g_free(metric);
}

static void free_recording(gpointer data)
{
    Recording *recording = data;
    g_ptr_array_unref(recording->collectors);
    g_array_unref(recording->uses);
    g_clear_pointer(&recording->missing_ranks, g_array_unref);
    g_free(recording);
}

static void free_device(gpointer device)
{
    account_clear(&((Device *)device)->account);
    g_free(device);
}

static void free_collector(gpointer data)
{
    Collector *collector = data;
    g_strfreev(collector->command);
    g_clear_pointer(&collector->check.suppressions, g_ptr_array_unref);
    account_clear(&collector->account);
    g_ptr_array_unref(collector->processes);
    g_ptr_array_unref(collector->devices);
    g_free(collector);
}

static void free_process(gpointer data)
{
    Process *process = data;
    g_strfreev(process->command);
    account_clear(&process->account);
    g_ptr_array_unref(process->images);
    g_free(process);
}

static void free_image(gpointer image)
{
    mpi_state_free(((Image *)image)->mpi_state);
    g_free(image);
}

static void free_crash(gpointer data)
{
    g_array_unref(((Crash *)data)->arguments);
    g_free(data);
}

static Metric *add_metric(Profile *profile, MetricType type)
{
    Metric *metric = APPEND_NEW(Metric, profile->metrics);
    *metric = (Metric){.id = profile->metrics->len - 1,
                       .type = type,
                       .estimated = (type.flags & METRIC_IS_SCANNED) != 0,
                       .counts_samples = (type.flags & METRIC_IS_SAMPLED) != 0,
                       .of_heap = (type.flags & METRIC_IS_OF_HEAP) != 0,
                       .samples = g_array_new(FALSE, FALSE, sizeof(Sample)),
                       .steps = g_array_new(FALSE, FALSE, sizeof(FlowStep)),
                       .calls = g_array_new(FALSE, FALSE, sizeof(Call)),
                       .unmeasured = g_hash_table_new(NULL, NULL)};
    return metric;
}

static Profile *new_profile(StringPool *strings)
{
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){
        .to_ns = OPEN_END,
        .metrics = g_ptr_array_new_with_free_func(free_metric),
        .recordings = g_ptr_array_new_with_free_func(free_recording),
        .processes = g_ptr_array_new_with_free_func(free_process),
        .images = g_ptr_array_new_with_free_func(free_image),
        .threads = g_ptr_array_new_with_free_func(g_free),
        .locations = g_ptr_array_new_with_free_func(free_location),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .crashes = g_ptr_array_new_with_free_func(free_crash),
        .nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(StackNode)), 1),
        .label_sets = g_array_new(FALSE, FALSE, sizeof(LabelSet)),
        .strings = strings,
        .modules = g_hash_table_new_full(NULL, NULL, NULL, free_module),
        .source_versions = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .markers = g_hash_table_new(g_str_hash, g_str_equal),
        .label_values = g_hash_table_new(g_str_hash, g_str_equal),
        .label_index =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .note_index = g_hash_table_new(NULL, NULL),
    };
    for (MetricId id = 0; id < METRIC_TYPE_COUNT; id++)
        add_metric(profile, metric_types[id]);
    side_tables_init(profile);
    profile_labels(profile, (LabelSet){0});
    profile_marker(profile, MARKER_HIDDEN);
    return profile;
}

Profile *profile_new(void)
{
    StringPool *strings = g_atomic_rc_box_new(StringPool);
    g_mutex_init(&strings->lock);
    strings->chunk = g_string_chunk_new(1 << 16);
    return new_profile(strings);
}

Profile *profile_new_part(const Profile *whole)
{
    Profile *part = new_profile(g_atomic_rc_box_acquire(whole->strings));
    part->from_ns = whole->from_ns;
    part->to_ns = whole->to_ns;
    return part;
}

void profile_free(Profile *profile)
{
    g_clear_pointer(&profile->last_rise.profile, profile_free);
    g_ptr_array_unref(profile->metrics);
    g_ptr_array_unref(profile->recordings);
    g_ptr_array_unref(profile->processes);
    g_ptr_array_unref(profile->images);
    g_ptr_array_unref(profile->threads);
    g_ptr_array_unref(profile->locations);
    g_ptr_array_unref(profile->notes);
    g_ptr_array_unref(profile->crashes);
    g_array_unref(profile->nodes);
    g_array_unref(profile->label_sets);
    side_tables_clear(profile);
    g_atomic_rc_box_release_full(profile->strings, clear_strings);
    g_hash_table_unref(profile->modules);
    g_hash_table_unref(profile->source_versions);
    g_hash_table_unref(profile->markers);
    g_hash_table_unref(profile->label_values);
    id_table_clear(&profile->node_index);
    g_hash_table_unref(profile->note_index);
    g_hash_table_unref(profile->label_index);
    g_free(profile);
}

gboolean profile_is_whole_time(const Profile *profile)
{
    return profile->from_ns == 0 && profile->to_ns == OPEN_END;
}

gboolean profile_holds(const Profile *profile, Contents contents)
{
    foreach(const Recording, recording, profile->recordings)
        if (contents & ~recording->contents)
            return FALSE;
    return TRUE;
}

gboolean profile_supports(const Profile *profile, Contents needs, const char *what, GError **error)
{
    foreach(const Recording, recording, profile->recordings) {
        Contents lacking = needs & ~recording->contents;
        if (lacking & (HOLDS_RUN | HOLDS_RESOURCES))
            return fail(error, ERROR_INPUT,
                        "%s needs a recording by 'assay run', and %s is a %s file", what,
                        recording->path, recording->format);
        /* Where there are no costs at all, each metric says why. */
        if (lacking & HOLDS_STACKS && recording->contents & HOLDS_COSTS)
            return fail(error, ERROR_INPUT,
                        "%s needs whole stacks, and %s, a %s file, holds only pairs of caller and "
                        "callee: try '--view callers --focus NAME', or export a callgraph",
                        what, recording->path, recording->format);
    }
    return TRUE;
}

gboolean notes_have(const GPtrArray *notes, const char *code)
{
    foreach(const Note, note, notes)
        if (g_str_equal(note->code, code))
            return TRUE;
    return FALSE;
}

const char *profile_string(const Profile *profile, const char *text)
{
    if (!text)
        return NULL;
    g_mutex_lock(&profile->strings->lock);
    text = g_string_chunk_insert_const(profile->strings->chunk, text);
    g_mutex_unlock(&profile->strings->lock);
    return text;
}

const char *profile_source_path(const Profile *profile, const char *path)
{
    for (char **maps = profile->search.source_maps; path && maps && *maps; maps++) {
        const char *to = strchr(*maps, '=') + 1;
        gsize length = to - 1 - *maps;
        while (length && (*maps)[length - 1] == '/')
            length--;
        if (strncmp(path, *maps, length) == 0 && (path[length] == '/' || !path[length])) {
            const char *rest = path + length + (path[length] == '/');
            g_autofree char *mapped = g_build_filename(to, rest, NULL);
            return profile_string(profile, mapped);
        }
    }
    return profile_string(profile, path);
}

Metric *profile_find_metric(const Profile *profile, const char *name)
{
    foreach(Metric, metric, profile->metrics)
        if (g_strcmp0(metric->type.name, name) == 0)
            return metric;
    return NULL;
}

Metric *profile_metric(Profile *profile, MetricType type)
{
    Metric *metric = profile_find_metric(profile, type.name);
    return metric ? metric : add_metric(profile, type);
}

void profile_add_note(Profile *profile, const char *code, gboolean warning, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *formatted = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *text = profile_string(profile, formatted);
    if (g_hash_table_add(profile->note_index, (gpointer)text))
        *APPEND_NEW(Note, profile->notes) = (Note){profile_string(profile, code), text, warning};
}

Recording *profile_add_recording(Profile *profile)
{
    Recording *recording = APPEND_NEW(Recording, profile->recordings);
    recording->contents = RECORDING_CONTENTS;
    recording->collectors = g_ptr_array_new_with_free_func(free_collector);
    recording->uses = g_array_new(FALSE, TRUE, sizeof(guint8));
    return recording;
}

Collector *recording_add_collector(Recording *recording)
{
    Collector *collector = APPEND_NEW(Collector, recording->collectors);
    collector->recording = recording;
    collector->command = g_new0(char *, 1);
    collector->rank = NO_RANK;
    collector->out_of_memory_kills = collector->throttled_ns = NOT_MEASURED;
    collector->processes = g_ptr_array_new();
    collector->devices = g_ptr_array_new_with_free_func(free_device);
    account_init(&collector->account);
    return collector;
}

Device *collector_add_device(Collector *collector, const char *name)
{
    Device *device = APPEND_NEW(Device, collector->devices);
    device->name = name;
    account_init(&device->account);
    return device;
}

Process *profile_add_process(Profile *profile, Collector *collector)
{
    Process *process = APPEND_NEW(Process, profile->processes);
    process->collector = collector;
    process->rank = collector->rank;
    process->command = g_new0(char *, 1);
    process->images = g_ptr_array_new();
    account_init(&process->account);
    g_ptr_array_add(collector->processes, process);
    return process;
}

Image *profile_add_image(Profile *profile)
{
    Image *image = APPEND_NEW(Image, profile->images);
    image->end_ns = image->heap_peak_ns = NOT_MEASURED;
    return image;
}

Thread *profile_add_thread(Profile *profile)
{
    Thread *thread = APPEND_NEW(Thread, profile->threads);
    thread->index = profile->threads->len - 1;
    thread->end_ns = thread->cpu_ns = thread->sampled_ns = thread->last_stack_ns = NOT_MEASURED;
    return thread;
}

Crash *profile_add_crash(Profile *profile)
{
    Crash *crash = APPEND_NEW(Crash, profile->crashes);
    crash->address = NOT_MEASURED;
    crash->arguments = g_array_new(FALSE, FALSE, sizeof(Argument));
    return crash;
}

gboolean crash_is_at_null(const Crash *crash)
{
    return crash->signal == SIGSEGV && crash->address < NEAR_NULL;
}

Defect *profile_add_defect(Profile *profile)
{
    Defect defect = {.block_size = NOT_MEASURED, .descriptor = -1};
    g_array_append_val(profile->defects, defect);
    return &g_array_index(profile->defects, Defect, profile->defects->len - 1);
}

Inspection *profile_add_inspection(Profile *profile, const Image *image)
{
    Inspection inspection = {.image = image,
                             .omissions = g_array_new(FALSE, FALSE, sizeof(Omission)),
                             .blocks = NOT_MEASURED,
                             .guarded_blocks = NOT_MEASURED,
                             .scanned_blocks = NOT_MEASURED,
                             .scan_ns = NOT_MEASURED};
    g_array_append_val(profile->inspections, inspection);
    return &g_array_index(profile->inspections, Inspection, profile->inspections->len - 1);
}
