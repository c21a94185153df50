/* Reads recordings into a profile. */
#pragma once

#include "load/names.h"
#include "load/records/file.h"
#include "profile/query.h"

typedef struct {
    guint64 from_ns, to_ns; /* 0 and OPEN_END for all of the time */
    KeepFlags keep;
    /* Whose memory may give Profile.last_rise, which costs one file's load. NULL: nobody's. */
    const Filter *last_rise_among;
    /* Whose scans of RAM are to fit their peak together, which can cost a second load; or NULL. */
    const Filter *scans_among;
    NameOptions names;
    char **library_roots; /* where an import's binaries are sought first; NULL, or ends with NULL */
    gboolean shows_progress; /* see base/progress.h */
    /* How files are shared among threads, which does not change the result. 0: the default. */
    guint threads;
    guint64 batch_bytes;
} LoadOptions;

extern const Filter no_filter;
#define LOAD_OPTIONS_DEFAULT \
    ((LoadOptions){.to_ns = OPEN_END, .last_rise_among = &no_filter, .scans_among = &no_filter})

/* Merges `inputs`, a list that ends with NULL. Damage is no error: it leaves warnings. */
Profile *profile_load(const char *const *inputs, const LoadOptions *options, GError **error);

/* Its two halves, between which more may be added. The second gives the locations their names. */
Profile *profile_read(const char *const *inputs, const LoadOptions *options, GError **error);
gboolean profile_complete(Profile *profile, const LoadOptions *options, GError **error);
