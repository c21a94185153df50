/* The state of a drain, and the files that each take one kind of record from the segment. */
#pragma once

#include "agent/shared/mpi.h"
#include "collect/segment/drain.h"
#include "regions/ticks.h"

typedef struct {
    Ref seen;
    GArray *refs;
} SlotList;

struct Drain {
    SegmentView *view;
    Journal *journal;
    const AgentSettings *settings;
    guint32 image;
    const char *executable;
    pid_t pid; /* as the process knows it */

    /* drain.c */
    Ref seen_thread, seen_tally;
    GPtrArray *threads;
    GArray *tallies;
    GHashTable *threads_by_ref, *counters, *counters_by_ref;
    SlotList samples, mappings;

    /* ids.c */
    GHashTable *stack_ids, *label_ids; /* by Ref; the second has regions too */
    GArray *placements;                /* by load */

    struct {
        Ref seen, explained; /* the latest that were written, and written with arguments */
        Ref suspicion;       /* the latest */
        gboolean has_crashed;
    } crashes;
    struct {
        Ref seen;
        GArray *known;
        guint32 omitted; /* by what the executable's file shows */
        SharedCheck written;
    } defects;
    struct {
        Scale scale;
        guint64 drained_ns;
        Ref seen[REGION_LISTS];
        GArray *timers, *marks, *rings; /* NULL until the program uses libassay */
    } annotations;
    struct {
        Ref ref; /* of the SharedMpi; 0 until the program has called MPI */
        Scale scale;
        guint64 init_end, finalize_start; /* as written */
        Ref seen_caller, seen_request, seen_communicator;
        GArray *callers, *requests, *communicators;
        GBytes *written_state;
        guint64 taken_parts;
        GHashTable *blocked_before; /* the stack of a call -> where its thread was seen to block */
    } mpi;
};

/* The journal's id for an agent's thread; failing that, for the first. */
guint32 drain_thread_id(Drain *drain, Ref thread);
/* Where it was seen blocked from now on; NULL if there is no such thread. */
BlockedLog *drain_blocked_log(Drain *drain, Ref thread);
/* Adds to the values of a tally of MPI what they do not yet hold, for the flush under way. */
void drain_add_open_call(Drain *drain, Ref tally, guint64 ticks, guint64 calls);
/* For the stack whose leaf is `node`. */
guint32 drain_stack_id(Drain *drain, Ref node);
/* These two are 0 if the Ref is none. */
guint32 drain_region_id(Drain *drain, Ref timer);
guint32 drain_labels_id(Drain *drain, Ref label);

typedef struct {
    guint32 module; /* the journal's id; 0 if the load is not known */
    guint64 bias;
} Placement;

Placement drain_placement(Drain *drain, guint32 load);

/*
 * Writes the new crashes through to the file: the launcher may kill us next. If it `explains`, it
 * writes them again with their arguments, which can take seconds.
 */
void crashes_drain(Drain *drain, gboolean explains);
/* For an image that is gone: also writes a fault whose handler it may never have left. */
void crashes_finish(Drain *drain, guint64 end_ns);
/* An array of Assay__Crash__Call, from what the agent copied. No other memory reaches the file. */
GPtrArray *crash_arguments(Drain *drain, const SharedCrash *crash);

/* What the checker found. The first writes that the image is being checked. */
void defects_begin(Drain *drain);
/* Writes new errors through to the file. */
void defects_drain_news(Drain *drain);
/* Also the counts that have risen, and how far the check got. */
void defects_drain(Drain *drain);
void defects_finish(Drain *drain);
/* An Assay__Checked__Omission for each bit of Omitted. */
GPtrArray *omissions_describe(guint32 omitted);
/* The bits that only the file shows, and not the running program. */
guint32 omissions_of_executable(const char *path);

/* MPI. The first returns whether the program has called it, and writes what is known of its world.
 */
gboolean mpi_begin(Drain *drain);
/* A copy. */
SharedMpi mpi_header(Drain *drain);
/* From the agent's ticks to the file's time. */
guint64 mpi_time(const Drain *drain, guint64 ticks);
/* The id of a Text. */
guint32 mpi_call_text(Drain *drain, guint call);
/* For the calls that have not returned by `now`: the present, or the image's end. */
void mpi_count_open_calls(Drain *drain, guint64 now, gboolean has_ended);
void mpi_drain_state(Drain *drain, guint64 now);
void mpi_drain_parts(Drain *drain);
void mpi_finish(Drain *drain);

typedef struct {
    Ref ref;
    guint64 written_id, written_collectives;
    gboolean was_freed;
    char written_name[COMMUNICATOR_NAME_SIZE];
} KnownCommunicator;

/* libassay's timers, memory marks and trace. Returns whether the program has used it so far. */
gboolean annotations_begin(Drain *drain);
/* What still runs counts until `now`: the present, or the image's end. */
void annotations_drain(Drain *drain, guint64 now);
void annotations_finish(Drain *drain, guint64 end_ns);
/* Rings fill faster than flushes come, so this is also called between them. */
void annotations_drain_slices(Drain *drain);

typedef struct {
    Ref ref;
    guint32 thread, region;
    guint64 ticks, calls; /* stored */
    gboolean is_open;
} KnownTimer;

typedef struct {
    Ref ref;
    guint64 taken; /* slices; for a mark, readings */
} KnownList;

void annotations_add_news(Drain *drain, RegionList list, GArray *known);
void annotations_write_open_slice(Drain *drain, const KnownTimer *timer, guint64 started,
                                  guint64 now);
