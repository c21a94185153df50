/* What `assay check` found, whichever engine found it. The profile owns all of it. */
#pragma once

#include <glib.h>

typedef enum {
    DEFECT_DEFINITE_LEAK,
    DEFECT_INDIRECT_LEAK,
    DEFECT_POSSIBLE_LEAK,
    DEFECT_REACHABLE,
    DEFECT_DOUBLE_FREE,
    DEFECT_INVALID_FREE,
    DEFECT_MISMATCHED_FREE,
    DEFECT_WRITE_OUTSIDE, /* past either end of a block */
    DEFECT_READ_OUTSIDE,
    DEFECT_WRITE_AFTER_FREE,
    DEFECT_READ_AFTER_FREE,
    DEFECT_OPEN_DESCRIPTOR,
    /* Only Valgrind finds the rest. */
    DEFECT_INVALID_ACCESS, /* near no block: a wild pointer, or a dead part of a stack */
    DEFECT_UNINITIALISED,
    DEFECT_RACE,
    DEFECT_LOCK_MISUSE,
    DEFECT_OTHER,
    DEFECT_KIND_COUNT,
} DefectKind;

/* A bit for each kind. */
typedef guint32 DefectKinds;
#define DEFECT_BIT(kind) ((DefectKinds)1 << (kind))
#define DEFECT_LEAKS (DEFECT_BIT(DEFECT_REACHABLE + 1) - 1)

typedef enum {
    TRAIL_FAULT,      /* where it happened, or was noticed */
    TRAIL_ALLOCATION, /* or where a descriptor was opened */
    TRAIL_RELEASE,    /* the earlier free */
    TRAIL_ORIGIN,     /* of an uninitialised value */
    TRAIL_OTHER,      /* the other access of a race, or the other use of a lock */
    TRAIL_COUNT,
} TrailRole;

typedef struct {
    guint32 stack; /* 0: there is none, or it is not known */
    /* What the stack's leaf called, which is not part of the stack: "malloc", "_ZdaPv"; or NULL. */
    const char *function;
} Trail;

/* One kind of error with the same stacks, in one image. */
typedef struct {
    DefectKind kind;
    guint32 thread; /* in Profile.threads */
    guint64 count;  /* times; for a leak, blocks */
    Trail trails[TRAIL_COUNT];
    guint32 recorded_stack; /* of the main trail, if OpenMP's frames were taken out of that; or 0 */
    /* A write that was noticed by what it left. TRAIL_FAULT is the call that noticed it, if any. */
    gboolean is_found_later;
    /* TRAIL_OTHER is only where that thread last synchronised, which changes from run to run. */
    gboolean other_is_chance;

    guint64 block_size;  /* NOT_MEASURED if the address lies in no known block */
    gint64 offset;       /* of the address, from the start of that block */
    guint32 access_size; /* 0 if unknown */
    const char *place;   /* of an address in no block; what a descriptor refers to; or NULL */
    int descriptor;      /* -1 if unknown */

    guint64 bytes, indirect_bytes; /* of a leak, and of the blocks that are lost through it */

    const char *text;          /* the engine's own words, or NULL */
    const char *engine_kind;   /* as the engine's suppressions spell it: "Memcheck:Cond"; or NULL */
    const char *engine_extra;  /* the line that follows that in some kinds: "write(buf)"; or NULL */
    const char *suppressed_by; /* the suppression's name, or NULL */
} Defect;

/* The trail by which a defect is known, and which suppressions match. */
static inline const Trail *defect_main_trail(const Defect *defect)
{
    const Trail *fault = &defect->trails[TRAIL_FAULT];
    return fault->stack && !defect->is_found_later ? fault : &defect->trails[TRAIL_ALLOCATION];
}

typedef enum {
    ENGINE_NATIVE,
    ENGINE_MEMCHECK,
    ENGINE_DRD,
    ENGINE_HELGRIND,
} Engine;

/* The options of `assay check` that bear on its report. All 0 where the run was no check. */
typedef struct {
    gboolean is_on, shows_reachable, has_default_suppressions;
    guint32 callers;         /* frames to show of each stack; 0: all */
    GPtrArray *suppressions; /* the path and then the text of each file */
} CheckSettings;

/* Kinds that were not looked for in an image, or not reliably. */
typedef struct {
    DefectKinds kinds;
    const char *reason; /* follows the program's name: "has its allocator linked in" */
} Omission;

/* How far one image was checked. */
typedef struct {
    const struct Image *image;
    Engine engine;
    DefectKinds sought;   /* by this engine with the options of the run */
    gboolean is_finished; /* it came to its exit, where leaks and descriptors are looked for */
    GArray *omissions;
    /* NOT_MEASURED where the engine does not say. */
    guint64 blocks, guarded_blocks, scanned_blocks, scan_ns;
} Inspection;

/* Errors that an engine suppressed by itself, so that no Defect stands for them. */
typedef struct {
    const char *name;
    guint64 count;
} HiddenDefects;
