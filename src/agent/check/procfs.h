/* What /proc says of this process. Each of these is false if it cannot be read. */
#pragma once

#include "agent/check/ranges.h"

#pragma GCC visibility push(hidden)

/* Starts zeroed. Each list is sorted. */
typedef struct {
    Ranges data;      /* where the program may keep pointers */
    Ranges allocator; /* glibc's heaps, which are no part of that */
    Ranges files, code;
} Maps;

bool procfs_read_maps(Maps *maps);
void procfs_free_maps(Maps *maps);

/* Visits the numbered entries of a folder. `own_fd` is the descriptor by which it is read. */
bool procfs_list(const char *folder, void (*visit)(int number, int own_fd, void *data), void *data);

#define PROCFS_PATH_SIZE 64
/* Returns `path`. */
char *procfs_path(char *path, const char *before, unsigned number, const char *after);

#pragma GCC visibility pop
