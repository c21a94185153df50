#include "cli/reading.h"

#include "base/containers.h"
#include "base/error.h"
#include "base/ranges.h"
#include "base/units.h"
#include "cli/commands.h"
#include "formats/import/load_any.h"
#include "load/inputs.h"

#include <string.h>

#define MOST_WARNINGS 10

/* GLib's "file names" are bytes, where its strings would be converted from the locale. */
#define ONE G_OPTION_ARG_FILENAME
#define MANY G_OPTION_ARG_FILENAME_ARRAY

typedef struct {
    const char *name;
    GOptionArg kind;
    gsize offset;
    const char *help, *value;
} ReadingOption;

#define LABEL_WORD(id, name) " " name
#define AT(member) offsetof(Reading, member)

static const ReadingOption shared_options[] = {
    {"metric", ONE, AT(metric), NULL /* the names of the table */, "NAME"},
    {"by", ONE, AT(by),
     "Group by function (default), line, file, module or address; or by a label:" LABELS(
         LABEL_WORD),
     "WHAT"},
    {"full-names", G_OPTION_ARG_NONE, AT(full_names), "Show parameters and template arguments",
     NULL},
    {"focus", MANY, AT(focus), "Keep only the stacks in which a name matches", "RE"},
    {"ignore", MANY, AT(ignore), "Drop the stacks in which a name matches", "RE"},
    {"hide", MANY, AT(hide), "Charge the frames that match to their callers", "RE"},
    {"rank", ONE, AT(ranks), "Only these ranks, such as 0,4-7", "LIST"},
    {"pid", ONE, AT(pid), "Only this process", "N"},
    {"thread", ONE, AT(thread), "Only the threads with this id or name", "ID|NAME"},
    {"region", ONE, AT(region), "Only what happened inside this region of libassay's", "NAME"},
    {"label", MANY, AT(labels), "Only the samples whose value of this label matches", "NAME=RE"},
    {"time", ONE, AT(time), "Only this time, such as 10s:2min, 1h: or 90s", "FROM:TO"},
    {"binary", MANY, AT(binaries), "A copy of a binary that has moved or was stripped", "FILE"},
    {"debug-dir", MANY, AT(debug_dirs), "Also look here for separate debug files", "DIR"},
    {"source-map", MANY, AT(source_maps), "Replace the start of source paths", "FROM=TO"},
    {"source-dir", MANY, AT(source_dirs), "Take the files in this folder for the program's source",
     "DIR"},
    {G_OPTION_REMAINING, MANY, AT(inputs), NULL, "[INPUT...]"},
};

#define END_OF_OPTIONS (shared_options + G_N_ELEMENTS(shared_options))

void reading_clear(Reading *reading)
{
    g_clear_pointer(&reading->query, query_free);
    g_clear_pointer(&reading->profile, profile_free);
    g_clear_pointer(&reading->filter.ranks, g_array_unref);
    for (LabelId id = 0; id < LABEL_COUNT; id++)
        g_clear_pointer(&reading->filter.labels[id], g_regex_unref);
    g_clear_pointer(&reading->filter.focus, g_regex_unref);
    g_clear_pointer(&reading->filter.ignore, g_regex_unref);
    g_clear_pointer(&reading->filter.hide, g_regex_unref);
    for (const ReadingOption *option = shared_options; option < END_OF_OPTIONS; option++) {
        if (option->kind == ONE)
            g_free(G_STRUCT_MEMBER(char *, reading, option->offset));
        else if (option->kind == MANY)
            g_strfreev(G_STRUCT_MEMBER(char **, reading, option->offset));
    }
}

/* A path that starts with a dash would read as an option when it is typed again. */
static void guard_dashes(char **paths)
{
    for (; paths && *paths; paths++) {
        if (**paths == '-' && (*paths)[1]) {
            g_autofree char *path = *paths;
            *paths = g_strconcat("./", path, NULL);
        }
    }
}

gboolean reading_parse(Reading *reading, int argc, char **argv, const GOptionEntry *own,
                       const char *summary, const char *description, GError **error)
{
    g_autoptr(GString) metrics = g_string_new(NULL);
    for (MetricId id = 0; id < METRIC_TYPE_COUNT; id++)
        if (metric_types[id].name)
            g_string_append_printf(metrics, "%s, ", metric_types[id].name);
    g_string_append(metrics, "or an event");
    GOptionEntry entries[G_N_ELEMENTS(shared_options) + 1] = {0};
    GOptionEntry *entry = entries;
    for (const ReadingOption *option = shared_options; option < END_OF_OPTIONS; option++) {
        if (reading->only && *option->name && !g_strv_contains(reading->only, option->name))
            continue;
        *entry++ = (GOptionEntry){
            .long_name = option->name,
            .arg = option->kind,
            .arg_data = G_STRUCT_MEMBER_P(reading, option->offset),
            .description = option->offset == AT(metric) ? metrics->str : option->help,
            .arg_description =
                *option->name || !reading->inputs_help ? option->value : reading->inputs_help,
        };
    }
    if (!parse_command_line(argc, argv, (const GOptionEntry *[]){own, entries, NULL}, summary,
                            description, error))
        return FALSE;
    guard_dashes(reading->inputs);
    return TRUE;
}

static gboolean compile(const char *option, char **patterns, GRegex **regex, GError **error)
{
    if (!patterns)
        return TRUE;
    g_autofree char *any = g_strjoinv("|", patterns);
    g_autoptr(GError) problem = NULL;
    *regex = g_regex_new(any, G_REGEX_RAW, 0, &problem);
    return *regex || fail(error, ERROR_USAGE,
                          "--%s takes a regular expression, so write \\ before ( [ * +: %s", option,
                          problem->message);
}

static gboolean parse_grouping(const char *name, Grouping *by, GError **error)
{
    for (*by = 0; *by < GROUPING_COUNT; ++*by)
        if (!name || g_str_equal(name, grouping_name(*by)))
            return TRUE;
    return fail(error, ERROR_USAGE,
                "--by takes function, line, file, module or address, not '%s'; or a label:" LABELS(
                    LABEL_WORD),
                name);
}

/* Of several patterns for one label, any may match. */
static gboolean parse_labels(char **rules, Filter *filter, GError **error)
{
    for (; rules && *rules; rules++) {
        g_auto(GStrv) sides = g_strsplit(*rules, "=", 2);
        LabelId id = *sides && sides[1] ? label_named(*sides) : LABEL_COUNT;
        if (id == LABEL_COUNT)
            return fail(error, ERROR_USAGE,
                        "--label takes NAME=RE, not '%s'; the names are" LABELS(LABEL_WORD),
                        *rules);
        g_autoptr(GRegex) earlier = filter->labels[id];
        char *patterns[] = {earlier ? (char *)g_regex_get_pattern(earlier) : NULL, sides[1], NULL};
        if (!compile("label", patterns + !earlier, &filter->labels[id], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean parse_filter(Reading *reading, GError **error)
{
    Filter *filter = &reading->filter;
    filter->metric = reading->metric;
    filter->thread = reading->thread;
    filter->region = reading->region;
    filter->full_names = reading->full_names;
    filter->ranks = reading->ranks ? ranges_parse(reading->ranks) : NULL;
    if (reading->ranks && !filter->ranks)
        return fail(error, ERROR_USAGE, "--rank takes a list such as 0,4-7, not '%s'",
                    reading->ranks);
    return parse_count_option(reading->pid, 1, G_MAXUINT32, "--pid takes a process's number",
                              &filter->pid, error) &&
           parse_grouping(reading->by, &filter->by, error) &&
           parse_labels(reading->labels, filter, error) &&
           compile("focus", reading->focus, &filter->focus, error) &&
           compile("ignore", reading->ignore, &filter->ignore, error) &&
           compile("hide", reading->hide, &filter->hide, error);
}

static gboolean check_paths(char **paths, const char *option, GFileTest test, GError **error)
{
    for (; paths && *paths; paths++)
        if (!g_file_test(*paths, test))
            return fail(error, ERROR_INPUT, "there is no %s %s: check the path after --%s",
                        test == G_FILE_TEST_IS_DIR ? "folder" : "file", *paths, option);
    return TRUE;
}

static gboolean parse_load_options(const Reading *reading, LoadOptions *options, GError **error)
{
    for (char **map = reading->source_maps; map && *map; map++)
        if (**map == '=' || !strchr(*map, '='))
            return fail(error, ERROR_USAGE, "--source-map takes FROM=TO, not '%s'", *map);
    if (reading->ranks || reading->pid || reading->thread)
        options->keep |= KEEP_PROCESS_SERIES;
    options->names = (NameOptions){
        .search = {.elf = {.binaries = reading->binaries, .debug_dirs = reading->debug_dirs},
                   .source_maps = reading->source_maps,
                   .source_dirs = reading->source_dirs},
        .resolve_again = reading->binaries || reading->debug_dirs,
    };
    return (!reading->time ||
            parse_time_range(reading->time, &options->from_ns, &options->to_ns, error)) &&
           check_paths(reading->binaries, "binary", G_FILE_TEST_IS_REGULAR, error) &&
           check_paths(reading->source_dirs, "source-dir", G_FILE_TEST_IS_DIR, error) &&
           check_paths(reading->debug_dirs, "debug-dir", G_FILE_TEST_IS_DIR, error);
}

static gboolean choose_newest(Reading *reading, GError **error)
{
    reading->inputs = g_new0(char *, 2);
    reading->inputs[0] = input_newest(error);
    guard_dashes(reading->inputs);
    if (reading->inputs[0])
        complain("reading %s, the newest recording here", reading->inputs[0]);
    return reading->inputs[0] != NULL;
}

gboolean reading_load(Reading *reading, KeepFlags keep, GError **error)
{
    LoadOptions options = LOAD_OPTIONS_DEFAULT;
    options.keep = keep;
    options.last_rise_among = reading->wants_findings ? &reading->filter : NULL;
    options.scans_among = &reading->filter;
    options.shows_progress = TRUE;
    if (keep & KEEP_ALL_SERIES && (reading->region || reading->labels))
        return fail(error, ERROR_USAGE, "figures over time are not kept by %s; drop --%s",
                    reading->region ? "region" : "label", reading->region ? "region" : "label");
    if (!parse_filter(reading, error) || !parse_load_options(reading, &options, error) ||
        (!reading->inputs && !choose_newest(reading, error)))
        return FALSE;
    reading->profile = profile_load_any((const char *const *)reading->inputs, &options, error);
    if (!reading->profile)
        return FALSE;
    reading->query = query_new(reading->profile, &reading->filter, error);
    if (!reading->query)
        print_warnings(reading->profile->notes, G_MAXUINT);
    return reading->query != NULL;
}

GPtrArray *reading_arguments(const Reading *reading)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (const ReadingOption *option = shared_options; option < END_OF_OPTIONS; option++) {
        gconstpointer member = G_STRUCT_MEMBER_P(reading, option->offset);
        if (option->kind == G_OPTION_ARG_NONE) {
            if (*(const gboolean *)member)
                g_ptr_array_add(words, g_strconcat("--", option->name, NULL));
            continue;
        }
        char *const *values = option->kind == ONE ? member : *(char **const *)member;
        for (gsize i = 0; values && (option->kind == MANY || i == 0) && values[i]; i++) {
            if (*option->name)
                g_ptr_array_add(words, g_strconcat("--", option->name, NULL));
            g_ptr_array_add(words, g_strdup(values[i]));
        }
    }
    g_ptr_array_add(words, NULL);
    return words;
}

gboolean reading_load_one(Reading *reading, const Reading *all, guint index, GError **error)
{
    static const GOptionEntry none[] = {{0}};
    Reading chosen = *all;
    chosen.inputs = (char *[]){all->inputs[index], NULL};
    g_autoptr(GPtrArray) words = reading_arguments(&chosen);
    g_ptr_array_insert(words, 0, g_strdup("assay"));
    /* Parsing drops words from the list that it is given. */
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_extend(argv, words, NULL, NULL);
    if (reading_parse(reading, argv->len - 1, (char **)argv->pdata, none, NULL, NULL, error) &&
        reading_load(reading, 0, error))
        return TRUE;
    if (reading->profile)
        g_prefix_error(error, "%s: ", all->inputs[index]);
    return FALSE;
}

void print_warnings(const GPtrArray *notes, guint notes_from)
{
    guint count = 0;
    foreach(const Note, note, notes)
        if ((note->warning || note_index >= notes_from) && ++count <= MOST_WARNINGS)
            complain("%s: %s", note->warning ? "warning" : "note", note->text);
    if (count > MOST_WARNINGS)
        complain("%u more warnings; 'assay report --limit 0' shows all", count - MOST_WARNINGS);
}
