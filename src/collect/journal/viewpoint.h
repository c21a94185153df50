/* Opens files as another process sees them, in its container or below its own root. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    pid_t own_pid;       /* as the process knows it */
    gboolean is_foreign; /* it has a root or mounts of its own */
    /* Private. One of these leads to its root, after its end too. */
    char *root_path;
    int root;
} Viewpoint;

/* With an `own_pid` of 0, that is looked up. */
Viewpoint *viewpoint_new(pid_t pid, pid_t own_pid);
void viewpoint_free(Viewpoint *view); /* also takes NULL */

/* All that follow return a descriptor for reading a regular file, or -1. */

/* With a `view` of NULL, as we see it. */
int viewpoint_open(const Viewpoint *view, const char *path);
/* The exception: a folder, with O_PATH. */
int viewpoint_open_folder(const Viewpoint *view, const char *path);
/* Takes over a descriptor that was opened with O_PATH, or -1. */
int regular_file_reopen(int path_fd);

/* An executable mapping of something that has a name. */
typedef struct {
    guint64 start, end, offset, inode;
    const char *path; /* in the line */
    gboolean is_deleted;
} CodeMapping;

/* Reads a line of /proc/PID/maps, and takes the kernel's mark of a deleted file off it. */
gboolean code_mapping_parse(char *line, CodeMapping *mapping);
/* Takes that mark off the end of `text`. Returns whether it was there. */
gboolean strip_deleted_mark(char *text);
/* Whether an inode's number from stat is the one that the mapping shows. */
gboolean code_mapping_has_inode(const CodeMapping *mapping, guint64 inode);

/* The very file that is mapped, and never one that has taken its path. `tid` is a live thread. */
int viewpoint_open_mapped(const Viewpoint *view, pid_t tid, const CodeMapping *mapping);
