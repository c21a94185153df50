/* The steps of load.c, in its order. */
#pragma once

#include "base/progress.h"
#include "load/load.h"

/* batches.c: loads the files of all the profile's collectors. */
gboolean load_files(Profile *profile, const LoadOptions *options, Progress *progress,
                    GError **error);

typedef struct {
    guint64 time_ns; /* NOT_MEASURED if the scans fit as they are */
    gboolean needs_other_scans;
} ScanMoment;

/* scan_moment.c: the time that the chosen ranks' scans have to show, lest they pass the peak. */
ScanMoment scan_moment_find(const Profile *profile, const Filter *filter);
/* Leaves in each of those scans no more than its collector had then. */
void scans_cut_to(Profile *profile, const Filter *filter, ScanMoment moment);

/* levels.c: keeps, of each process's images, those that its levels are about. */
void settle_levels(Profile *profile);

/* gaps.c: says what the recordings lack, and sets `ranks_escaped`. */
void explain_recordings(Profile *profile);

/* engines.c: adds what Valgrind found. */
void load_engines(Profile *profile);
/* Applies the suppressions that each check stored. Needs names and roles. */
void defects_suppress(Profile *profile);

/* mpi_derive.c: derives mpi-wait and mpi-delay, and frees the parts. Needs names and roles. */
void derive_mpi_waits(Profile *profile);

/* last_rise.c: fills Profile.last_rise, in a profile that is otherwise complete. */
void load_last_rise(Profile *profile, const Filter *filter);
