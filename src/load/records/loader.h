/* What the files of this folder share. Only they and the cache of names read stored records. */
#pragma once

#include "load/records/file.h"
#include "recording/reader.h"

#define PB_FIGURE(message, field) ((message)->has_##field ? (message)->field : NOT_MEASURED)

#define HEAP_WAS_OFF(loader)                                                              \
    ((loader)->collector->check.is_on ? "the program ran under Valgrind"                  \
     : (loader)->collector->is_joined ? "the program was joined with -p, after its start" \
                                      : "the run had --heap off")

#define NOT_COUNTED_THEN "the version of Assay that made the recording did not count it"

/* In a switch on the body of `record`: hands that member to the function of its name. */
#define LOAD_CASE(loader, NAME, member)        \
    case ASSAY__RECORD__BODY_##NAME:           \
        load_##member(loader, record->member); \
        break

typedef struct SampleSums SampleSums;
typedef struct RegionTables RegionTables;

struct FileLoader {
    Profile *profile;
    Recording *recording;
    Collector *collector;
    KeepFlags keep;
    Bookmark bookmark;
    Damage damage;
    GPtrArray *tables, *arrays; /* these own all that follow */
    /* From the Run record. */
    gboolean has_run, heap_on, heap_exact, off_cpu;
    guint64 cpu_period_ns, event_period;
    Metric *event;
    gboolean is_hooked[METRIC_TYPE_COUNT];
    const char *why_no_mpi; /* or NULL */
    DefectKinds sought;     /* by the native checker */
    /* By the ids in the file. An id that is used but never defined gets a blank object. */
    GHashTable *modules, *processes, *images, *threads;
    Module *latest_module; /* of `latest_module_id`: neighbouring frames mostly share theirs */
    guint32 latest_module_id;
    GHashTable *jit_names;             /* module id -> address -> name; NULL until it is needed */
    GHashTable *texts;                 /* id -> one of the profile's strings */
    GHashTable *labels;                /* id -> index in Profile.label_sets */
    GArray *stacks;                    /* of StackId */
    GHashTable *devices;               /* by name */
    GHashTable *reapings;              /* by Process */
    GHashTable *crashes;               /* by thread id */
    GHashTable *defects, *inspections; /* id of a defect or image -> index in the profile + 1 */
    SampleSums *sums;
    RegionTables *regions;
    GArray *changes;              /* of HeapChange */
    GArray *resident, *untouched; /* the samples of the best scan so far */
    guint64 scan_ceded;           /* of that scan */
    guint64 scanned_ns;           /* the time of the latest scan, chosen or not */
    GHashTable *reserves;         /* (thread, stack) -> Reserve; see fillings.c */
    GArray *fillings;             /* of HeapChange: what came into RAM of blocks that were there */
    GArray *stuck_calls;          /* of MpiPart: those of each image's latest MpiState */
    guint64 polled_ns, polled_user_ns, polled_system_ns; /* the tree's latest reading */
    gboolean has_final_usage;
    gboolean was_watch_denied;
};

typedef struct {
    guint32 id;    /* in the file; rising, and dense unless records were lost */
    guint32 stack; /* in the profile */
} StackId;

typedef struct {
    Image *image;
    /* The largest stored live heap within the range of time: see values.c. */
    guint64 live, largest_live;
    guint32 largest_epoch, last_flush;
} LoadedImage;

typedef struct {
    Thread *thread;
    LoadedImage *image;
} LoadedThread;

/* file.c. These two last as long as the loader. The table's keys are numbers or pointers. */
GHashTable *loader_table(FileLoader *loader, GDestroyNotify free_value);
GArray *loader_array(FileLoader *loader, guint element_size);

/* tasks.c */
guint64 loader_time(FileLoader *loader, guint64 file_ns);
Process *loader_process(FileLoader *loader, guint32 id);
LoadedImage *loader_image(FileLoader *loader, guint32 id);
LoadedThread *loader_thread(FileLoader *loader, guint32 id);
/* A list that ends with NULL, for the caller to free. */
char **loader_words(char *const *words, gsize count);
Ending loader_ending(const Assay__Ending *ending);
void load_run(FileLoader *loader, const Assay__Run *run);
void load_process(FileLoader *loader, const Assay__Process *record);
void load_image(FileLoader *loader, const Assay__Image *record);
void load_mpi_world(FileLoader *loader, const Assay__MpiWorld *record);
void load_thread(FileLoader *loader, const Assay__Thread *record);
/* Hands the images to their processes. */
void images_finish(FileLoader *loader);

/* stacks.c */
void load_module(FileLoader *loader, const Assay__Module *module);
void load_text(FileLoader *loader, const Assay__Text *text);
void load_stacks(FileLoader *loader, const Assay__Stacks *stacks);
Location *loader_location(FileLoader *loader, guint32 module_id, guint64 address);
guint32 loader_stack(FileLoader *loader, guint32 id);

/* reaped.c */
void load_reaping(FileLoader *loader, Process *process, const Assay__Process *record);
void reapings_finish(FileLoader *loader);

/* endings.c */
void load_last_stacks(FileLoader *loader, const Assay__Flush *flush);
void load_stop(FileLoader *loader, const Assay__Stop *stop);
void load_crash(FileLoader *loader, const Assay__Crash *crash);
void crashes_settle(FileLoader *loader);

/* defects.c */
void load_check(FileLoader *loader, const Assay__Check *check);
void load_defect(FileLoader *loader, const Assay__Defect *defect);
void load_checked(FileLoader *loader, const Assay__Checked *checked);

/* values.c */
SampleSums *sums_new(FileLoader *loader);
void sums_free(SampleSums *sums);
void load_flush(FileLoader *loader, const Assay__Flush *flush);
/* One value of a flow, by the file's ids of thread and stack, and the profile's labels and time. */
void load_flow(FileLoader *loader, MetricId metric, Sample sample, Interval interval);
void load_labels(FileLoader *loader, const Assay__Labels *labels);
/* The profile's set for the region and the labels of these values. */
guint32 loader_labels(FileLoader *loader, const Assay__Values *values);
/* The part of `value`, gained evenly between two times, that lies in the profile's range. */
guint64 loader_portion(const FileLoader *loader, guint64 value, guint64 from_ns, guint64 to_ns);
/* Tells the collector's `resolution_ns` that nothing is known of the moments inside this. */
void loader_stored_for(const FileLoader *loader, Interval interval);
/* Makes the sums the profile's samples. */
void sums_finish(FileLoader *loader);

/* regions.c; the tables are freed with g_free(). */
RegionTables *regions_new(FileLoader *loader);
void load_region(FileLoader *loader, const Assay__Region *region);
/* Its stack; 0 if it is not known. */
guint32 loader_region(const FileLoader *loader, guint32 id);
void load_timers(FileLoader *loader, const Assay__Timers *timers);
void load_mark(FileLoader *loader, const Assay__Mark *mark);
void load_slices(FileLoader *loader, const Assay__Slices *slices);
void regions_finish(FileLoader *loader);

/* mpi_parts.c */
void load_mpi_parts(FileLoader *loader, const Assay__MpiParts *parts);
void load_stuck_calls(FileLoader *loader, const Assay__MpiState *state);
void stuck_calls_finish(FileLoader *loader);

/* scans.c */
void load_scan(FileLoader *loader, const Assay__Scan *scan);
void scans_finish(FileLoader *loader);

/* fillings.c */
void load_fillings(FileLoader *loader, const Assay__Scan *scan);

/* resources.c */
void load_resources(FileLoader *loader, const Assay__Resources *resources);
void load_end(FileLoader *loader, const Assay__End *end);
/* Adds to the collector's CPU time that of the processes that nobody had reaped at its end. */
void survivors_finish(FileLoader *loader);

typedef struct {
    guint64 gain; /* 0 if there is no growth */
    guint64 from_ns, to_ns;
} Growth;

/*
 * growth.c: what `levels` gained between two times if they kept rising, and when they did.
 * They are in order of time, and the level before the first is 0.
 */
Growth growth_of(const Point *levels, gsize count, guint64 from_ns, guint64 to_ns);

/* syscalls.c, history.c and unmeasured.c */
void load_tracer_file(FileLoader *loader);
void history_finish(FileLoader *loader);
void explain_file(FileLoader *loader);
