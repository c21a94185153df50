/*
 * The binaries that a collector keeps hold of, so that they give names whatever becomes of their
 * paths. A file is held from when a process is seen to have it, and wanted once a stack is in it.
 */
#pragma once

#include "collect/journal/viewpoint.h"
#include "symbols/elf/identity.h"

typedef struct Holdings Holdings;

Holdings *holdings_new(void);
/* The files stay open, for the sake of holdings_paths. */
void holdings_free(Holdings *holdings);

/* Takes over a descriptor, open for reading or with O_PATH; or -1. */
void holdings_offer(Holdings *holdings, int fd);

/* As viewpoint_open_mapped, and it remembers files that can no longer be opened. */
int holdings_open_mapped(Holdings *holdings, const Viewpoint *view, pid_t tid,
                         const CodeMapping *mapping);

/*
 * Gets hold of a binary of the process at `view`, which may be NULL. If it returns FALSE, a later
 * offer may still bring the file, and so may a retry with another process.
 */
gboolean holdings_want(Holdings *holdings, const BinaryIdentity *identity, const Viewpoint *view,
                       gboolean is_retry);

/* For a binary that was loaded as /proc/self/fd/3 or the like, the file's own path; else NULL. */
char *holdings_path_behind_link(Holdings *holdings, const BinaryIdentity *identity,
                                const Viewpoint *view);

/* Paths to the held files, which stay valid after holdings_free. Free the list. */
char **holdings_paths(const Holdings *holdings);

/* From now on, extracts of the wanted files that may not last are written to `folder`. */
void holdings_store_in(Holdings *holdings, const char *folder);
/* Begins those that a run of this age is worth. */
void holdings_store_due(Holdings *holdings, guint64 age_ns);
/* For the end. Begins those that the closing report needs, and returns whether they are written. */
gboolean holdings_finish(Holdings *holdings, gboolean has_peers);
/* Gives up the rest. */
void holdings_stop_storing(Holdings *holdings);
