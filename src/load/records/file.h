/* Turns the records of one collector's file into a profile: at once, or as the file grows. */
#pragma once

#include "profile/profile.h"

/* Of what grows with the length of a run, only the memory of the tree is kept unless asked for. */
typedef enum {
    KEEP_ALL_SERIES = 1,     /* and the heap's history */
    KEEP_PROCESS_SERIES = 2, /* those that are kept of the tree, also of each process */
    KEEP_SLICES = 4,
    KEEP_SYSCALL_LOG = 8,
    KEEP_FLOW_STEPS = 16, /* when the flows' samples were taken */
    /* Who ran, with their latest figures. No series, stacks or samples, so it does not grow. */
    KEEP_ONLY_LATEST = 32,
    KEEP_PSS_FOR_MEMORY = 64, /* SERIES_MEMORY is PSS, carried forward between its readings */
} KeepFlags;

/* Is told the time of each look at /proc and of each flush of samples, once that is loaded. */
typedef struct {
    void (*on_readings)(gpointer data, guint64 time_ns);
    void (*on_samples)(gpointer data, guint64 time_ns);
    gpointer data;
} FileListener;

typedef struct FileLoader FileLoader;

/*
 * Borrows all three. What the file tells of its recording goes to `recording`, which is in
 * `profile`; the collector's own may be in another thread's hands.
 */
FileLoader *file_loader_new(Profile *profile, Recording *recording, Collector *collector,
                            KeepFlags keep);
void file_loader_free(FileLoader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileLoader, file_loader_free)

/*
 * Loads the whole records that the file has gained since the call before. Processes, threads and
 * accounts are then up to date. `listener` may be NULL. Fails as reader_open() does.
 *
 * How the file is cut into pieces changes nothing, except that JIT code stays [unknown] if its name
 * comes in a later piece than its stack.
 */
gboolean file_loader_read(FileLoader *loader, const FileListener *listener, GError **error);
/* How many of the file's bytes that has covered. */
guint64 file_loader_offset(const FileLoader *loader);

/* After the last piece: adds the samples, the tracer's file, and all that is derived. */
void file_loader_finish(FileLoader *loader);

/* Whether the collector is a live process of this host. */
gboolean collector_runs_here(const Collector *collector);

/* Code that was made at run time has one location for each name, in the module "[jit]". */
Location *profile_jit_location(Profile *profile, const char *name);

#define HEAP_UNSEEN                                                                                \
    "Assay could not watch the program's allocator (it may be static or setuid, or have lost the " \
    "agent)"

/* Adds a note if samples are in an MPI whose calls went past the hooks. Needs names and roles. */
void explain_uncounted_mpi(Profile *profile);
