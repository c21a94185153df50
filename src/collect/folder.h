/* The recording's folder, which the ranks of a job share without locks or messages. */
#pragma once

#include "collect/launcher.h"

typedef struct {
    char *path;
    gboolean existed;
    char *run_id;
    Rank rank;
    char *file;        /* this collector's */
    int fd;            /* of that file, for the caller to close */
    GPtrArray *doomed; /* another run's files, which --force is to remove */
} Folder;

/*
 * Makes the folder `wanted`, or one of the default name if that is NULL, and our file in it. Where
 * there is no room, or the default is not writable, it says so and uses the temporary folder;
 * failing that too, `path` is NULL and `fd` leads nowhere.
 */
gboolean folder_open(Folder *folder, const char *wanted, gboolean force, const char *program,
                     GError **error);
void folder_clear(Folder *folder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Folder, folder_clear)

/* One of these follows, once it is known whether the program could be started. */
void folder_remove_other_run(Folder *folder);
void folder_abandon(Folder *folder);

/* Says that our file is complete. Returns TRUE in exactly one rank, the last to finish. */
gboolean folder_finish(Folder *folder);

/* That rank calls the first when it has printed. The others may wait for it, for a bounded time. */
void folder_dismiss_peers(const Folder *folder);
gboolean folder_await_dismissal(const Folder *folder); /* FALSE if that time ran out */

/* Returns TRUE in the first rank that asks, which prints its crash. */
gboolean folder_claim_crash(const Folder *folder);
