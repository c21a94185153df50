/*
 * The one model that every view and export reads: samples of metrics, and the kernel's accounts
 * over time. Only loaders and importers change a profile; all others get it const.
 *
 * The profile owns all that it points to. Its strings hold the user's bytes, and equal strings are
 * one pointer. Times count from the start of their own recording.
 */
#pragma once

#include "profile/metric.h"
#include "profile/records.h"
#include "symbols/binary.h"

#define OPEN_END G_MAXUINT64

/* Where the user says that binaries and source are. */
typedef struct {
    BinarySearch elf;
    char **source_maps;            /* "FROM=TO" each; NULL, or a list that ends with NULL */
    char **source_dirs;            /* whose files the user vouches for; likewise */
    const char *source_dir_option; /* that gives those, if it is not --source-dir */
} CodeSearch;

/* Something that the reader of a report should know. */
typedef struct {
    const char *code; /* stable, for scripts */
    const char *text;
    gboolean warning; /* the input is damaged or incomplete */
} Note;

/* The last stretch of a job that did not end by itself, in which one collector's memory rose. */
typedef struct {
    const Collector *collector;
    guint64 from_ns, to_ns, gain;
    struct Profile *profile; /* of that collector alone, from then on; NULL if there is no rise */
} LastRise;

typedef struct Profile {
    /* The part of the time that the samples and series cover. */
    guint64 from_ns, to_ns;
    CodeSearch search; /* as it was loaded with; borrowed */

    GPtrArray *metrics;         /* the first METRIC_TYPE_COUNT are indexed by MetricId */
    Metric *default_metric;     /* that of the first import; or NULL */
    GArray *nodes, *label_sets; /* the first of each is the empty one */
    guint32 no_label;           /* the stack that stands for a value that is missing */
    GPtrArray *locations;
    guint32 frame_count;
    GPtrArray *recordings, *processes, *images, *threads, *notes;
    GPtrArray *crashes; /* the earliest first */
    LastRise last_rise; /* see LoadOptions.last_rise_among */

    /* The side tables. Each is a row in side_tables.c, and so takes part in every pass. */
    GArray *timers, *marks, *rises;
    GArray *defects, *inspections, *hidden_defects;
    GArray *syscall_log;  /* filled only with KEEP_SYSCALL_LOG; in no order */
    GArray *slices;       /* only with KEEP_SLICES */
    GArray *heap_history; /* of HeapChange, without mappings; only with KEEP_ALL_SERIES */
    GArray *intervals;    /* of the metrics' steps */
    /* Both in one order, and empty once the profile is complete. */
    GArray *mpi_parts, *mpi_sightings;

    /* Indices. */
    struct StringPool *strings;
    GHashTable *source_versions; /* SourceVersion, by the `file` of a frame */
    GHashTable *modules, *markers, *label_values, *label_index, *note_index;
    IdTable node_index;
} Profile;

Profile *profile_new(void);
/* An empty profile with the strings and the range of time of `whole`, for another thread. */
Profile *profile_new_part(const Profile *whole);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

gboolean profile_is_whole_time(const Profile *profile);
/* Whether every input holds all of that. */
gboolean profile_holds(const Profile *profile, Contents contents);
/* The same, with a message. `what` names the view or format that needs it. */
gboolean profile_supports(const Profile *profile, Contents needs, const char *what, GError **error);
Metric *profile_find_metric(const Profile *profile, const char *name);
gboolean notes_have(const GPtrArray *notes, const char *code);

/* The pool is locked and only grows, so readers may use it too. NULL stays NULL. */
const char *profile_string(const Profile *profile, const char *text);
/* `path` after the first source map that applies, as one of those strings. */
const char *profile_source_path(const Profile *profile, const char *path);

static inline Process *profile_process_of(const Profile *profile, const Sample *sample)
{
    return ((Thread *)profile->threads->pdata[sample->thread])->image->process;
}

static inline StackNode profile_node(const Profile *profile, guint32 stack)
{
    return g_array_index(profile->nodes, StackNode, stack);
}

static inline Location *profile_leaf(const Profile *profile, guint32 stack)
{
    return profile->locations->pdata[profile_node(profile, stack).location];
}

/* A sample's value of one label: a stack, or 0. */
static inline guint32 profile_label(const Profile *profile, guint32 labels, LabelId id)
{
    return g_array_index(profile->label_sets, LabelSet, labels).stacks[id];
}

/* Its innermost name, or NULL. */
static inline const char *profile_label_text(const Profile *profile, guint32 labels, LabelId id)
{
    guint32 stack = profile_label(profile, labels, id);
    return stack ? profile_leaf(profile, stack)->frames->name : NULL;
}

/* That of a label in decimal, such as a peer or a size; NOT_MEASURED if it is none. */
guint64 profile_label_number(const Profile *profile, guint32 labels, LabelId id);

/* The rest is for those who build a profile. These find what they are asked for, or add it. */
Metric *profile_metric(Profile *profile, MetricType type);
Module *profile_module(Profile *profile, const char *path, const char *build_id, guint64 size,
                       gint64 modified_unix_ns);
guint32 profile_location_id(Profile *profile, Module *module, guint64 address);
Location *profile_marker(Profile *profile, const char *name);
Location *profile_label_value(Profile *profile, const char *name);
guint32 profile_stack(Profile *profile, guint32 parent, const Location *leaf);
guint32 profile_stack_of(Profile *profile, StackNode node);
guint32 profile_labels(Profile *profile, LabelSet set);
/* The set that is `labels` with a value, inside any that the label has. NULL changes nothing. */
guint32 profile_add_label(Profile *profile, guint32 labels, LabelId id, const char *value);
void profile_add_note(Profile *profile, const char *code, gboolean warning, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
#define profile_note(profile, code, ...) profile_add_note(profile, code, FALSE, __VA_ARGS__)
#define profile_warn(profile, code, ...) profile_add_note(profile, code, TRUE, __VA_ARGS__)

/* These add an object of which nothing is known yet. */
Recording *profile_add_recording(Profile *profile);
Collector *recording_add_collector(Recording *recording);
Device *collector_add_device(Collector *collector, const char *name); /* borrows the name */
Process *profile_add_process(Profile *profile, Collector *collector);
Image *profile_add_image(Profile *profile);
Thread *profile_add_thread(Profile *profile);
Crash *profile_add_crash(Profile *profile);
Defect *profile_add_defect(Profile *profile); /* valid until the next is added */
Inspection *profile_add_inspection(Profile *profile, const Image *image); /* likewise */
Location *profile_add_location(Profile *profile, Module *module, guint64 address);

static inline gboolean recording_uses(const Recording *recording, guint32 location)
{
    return location < recording->uses->len && g_array_index(recording->uses, guint8, location);
}

static inline void recording_use(Recording *recording, guint32 location)
{
    if (location >= recording->uses->len)
        g_array_set_size(recording->uses, location + 1);
    g_array_index(recording->uses, guint8, location) = TRUE;
}

/* Gives a location its frames, whose names are the caller's to fill in. */
Frame *profile_add_frames(Profile *profile, Location *location, guint32 count);
/* Gives a location one frame that has only a name. */
void profile_name_location(Profile *profile, Location *location, const char *name);

/* traits.c: gives all modules and frames their roles and traits. It needs the names. */
void profile_assign_traits(Profile *profile);
/* The same for one location, whose traits are needed before that pass or which is made after it. */
void location_assign_traits(Profile *profile, Location *location);
/* For a module whose code has no names yet. */
Role module_role(const Module *module);

/* The text that is equal for modules that are the same file. The caller frees it. */
char *module_key(const char *path, const char *build_id, guint64 size, gint64 modified_unix_ns);
