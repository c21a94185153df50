/* Completes a check: the XML that Valgrind left beside the files, and the stored suppressions. */
#include "base/containers.h"
#include "defects/suppressions.h"
#include "defects/valgrind_reader.h"
#include "load/passes.h"
#include "recording/reader.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* The serial of a file that the collector did not see come. It sorts last. */
#define NEVER_RENAMED G_MAXUINT64

typedef struct {
    char *path;
    guint64 serial;
    gboolean is_unseen;
} XmlFile;

static void free_output(gpointer output)
{
    g_free(((XmlFile *)output)->path);
    g_free(output);
}

static int by_serial(gconstpointer a, gconstpointer b)
{
    const XmlFile *first = *(XmlFile *const *)a, *second = *(XmlFile *const *)b;
    int order = COMPARE(first->serial, second->serial);
    return order ? order : strverscmp(first->path, second->path);
}

/* The name of a collector's file -> its outputs. */
static GHashTable *list_outputs(const char *folder)
{
    GHashTable *lists =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GRegex) pattern =
        g_regex_new("^(.*\\" RECORDING_SUFFIX ")" RECORDING_XML_PATTERN "$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(pattern, name, 0, &match))
            continue;
        g_autofree char *owner = g_match_info_fetch(match, 1),
                        *serial = g_match_info_fetch(match, 3);
        GPtrArray *list = g_hash_table_lookup(lists, owner);
        if (!list)
            g_hash_table_insert(lists, g_steal_pointer(&owner),
                                list = g_ptr_array_new_with_free_func(free_output));
        *APPEND_NEW(XmlFile, list) =
            (XmlFile){g_build_filename(folder, name, NULL),
                      serial && *serial ? g_ascii_strtoull(serial, NULL, 10) : NEVER_RENAMED,
                      g_str_has_suffix(name, RECORDING_XML_UNSEEN ".xml")};
    }
    return lists;
}

void valgrind_warn_of_damage(Profile *profile, const char *path, ValgrindSummary summary)
{
    if (summary.damaged_line)
        profile_warn(profile, "damaged",
                     "%s is damaged, first at line %" G_GUINT64_FORMAT "; errors may be missing",
                     path, summary.damaged_line);
}

static void read_output(Profile *profile, ValgrindReader *reader, const XmlFile *output)
{
    FILE *file = fopen(output->path, "re");
    if (!file) {
        profile_warn(profile, "damaged", "cannot read %s: %s", output->path, g_strerror(errno));
        return;
    }
    guint first = profile->inspections->len;
    valgrind_reader_open(reader, output->is_unseen);
    g_autofree char *line = NULL;
    gsize room = 0;
    for (guint64 number = 1; getline(&line, &room, file) > 0; number++)
        /* What has no line break is where Valgrind was killed. */
        if (!feof(file))
            valgrind_reader_feed(reader, g_strchomp(line), number);
    fclose(file);
    valgrind_warn_of_damage(profile, output->path, valgrind_reader_close(reader));
    if (output->serial == NEVER_RENAMED)
        valgrind_unwatched(profile, first);
}

/* /proc showed Valgrind's command, which has the program's after its options. */
static void strip_valgrind(Process *process)
{
    char **word = process->command;
    if (!g_strv_contains((const char *const *)word, "--command-line-only=yes"))
        return;
    while (*word && !g_str_has_prefix(*word, "--"))
        word++;
    while (*word && **word == '-')
        word++;
    char **command = g_strdupv(word);
    g_strfreev(process->command);
    process->command = command;
}

static void load_outputs(Profile *profile, Collector *collector, Engine engine, GPtrArray *outputs)
{
    foreach(Process, process, collector->processes) {
        g_ptr_array_set_size(process->images, 0);
        strip_valgrind(process);
    }
    if (outputs) {
        ValgrindReader *reader = valgrind_reader_new(profile, collector);
        g_ptr_array_sort(outputs, by_serial);
        foreach(const XmlFile, output, outputs)
            read_output(profile, reader, output);
        valgrind_reader_finish(reader);
    }
    if (!collector->processes->len)
        profile_add_process(profile, collector);
    foreach(Process, process, collector->processes)
        if (!process->images->len)
            valgrind_missed(profile, process, engine);
}

static gboolean is_replaced(const Image *image)
{
    return !g_ptr_array_find(image->process->images, image, NULL);
}

/* Those that the collector saw were Valgrind's own. */
static void drop_replaced_images(Profile *profile)
{
    foreach(Thread, thread, profile->threads) {
        const GPtrArray *images = thread->image->process->images;
        if (is_replaced(thread->image))
            thread->image = images->pdata[images->len - 1];
    }
    guint kept = 0;
    foreach(Image, image, profile->images)
        if (!is_replaced(image)) {
            profile->images->pdata[image_index] = profile->images->pdata[kept];
            profile->images->pdata[kept++] = image;
        }
    g_ptr_array_set_size(profile->images, kept);
}

void load_engines(Profile *profile)
{
    gboolean has_any = FALSE;
    foreach(const Recording, recording, profile->recordings) {
        g_autoptr(GHashTable) outputs = NULL;
        foreach(Collector, collector, recording->collectors) {
            if (collector->engine == ENGINE_NATIVE)
                continue;
            if (!outputs)
                outputs = list_outputs(recording->folder);
            g_autofree char *name = g_path_get_basename(collector->path);
            load_outputs(profile, collector, collector->engine, g_hash_table_lookup(outputs, name));
            has_any = TRUE;
        }
    }
    if (has_any)
        drop_replaced_images(profile);
}

/* The ranks of a job share their options, so the first speaks for all. */
static void suppress_in(Profile *profile, const Recording *recording)
{
    const CheckSettings *settings = NULL;
    foreach(const Collector, collector, recording->collectors)
        if (!settings && collector->check.is_on)
            settings = &collector->check;
    if (!settings)
        return;
    g_autoptr(Suppressions) suppressions = suppressions_new();
    for (guint i = 0; i < settings->suppressions->len; i += 2) {
        const char *path = settings->suppressions->pdata[i];
        const char *text = settings->suppressions->pdata[i + 1];
        g_autoptr(GError) error = NULL;
        if (!suppressions_add(suppressions, path, text, strlen(text), &error))
            profile_warn(profile, "damaged", "%s", error->message);
    }
    if (settings->has_default_suppressions)
        suppressions_add_defaults(suppressions);
    suppressions_apply(suppressions, profile, recording);
}

void defects_suppress(Profile *profile)
{
    foreach(const Recording, recording, profile->recordings)
        suppress_in(profile, recording);
}
