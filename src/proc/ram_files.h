/*
 * Finds the files whose only home is RAM: those of tmpfs and hugetlbfs, memfds, System V segments,
 * and the nameless ones behind shared anonymous mappings. census.h decides whose they are.
 */
#pragma once

#include "proc/proc.h"

/* For System V segments, whose numbers are not those of inodes. */
#define SYSV_DEVICE G_MAXUINT64

typedef struct {
    guint64 device, inode;
} RamFileId;

typedef struct {
    RamFileId id;
    guint64 bytes;               /* of its pages; a hole has none */
    guint64 length;              /* as it was written */
    guint64 born_ns, changed_ns; /* Unix times; the first is the second where it is not kept */
    gboolean is_linked;
    uid_t user;
} RamFile;

/* One mapping of such a file. */
typedef struct {
    RamFileId id;
    guint64 start, end;
    char *path;
    guint64 rss; /* without the copies that a private mapping has made */
    guint64 pss; /* of huge pages, which have no PSS: those that no other process maps */
    gboolean is_huge, is_private;
} RamMapping;

/* Remembers which devices are RAM. */
typedef struct RamDevices RamDevices;

RamDevices *ram_devices_new(void);
void ram_devices_free(RamDevices *devices);

/*
 * Whether `path` leads to such a file, among the mounts of process `pid`. It asks no file server,
 * so a hung one does not hold it up.
 */
gboolean ram_file_at(RamDevices *devices, pid_t pid, const char *path, RamFile *file);

typedef void (*RamFileFound)(const RamFile *file, const char *path, gpointer data);

/* Those that the process has open. The path is that of the descriptor, in /proc. */
void ram_files_open_in(RamDevices *devices, pid_t pid, RamFileFound found, gpointer data);
/* Those in the folder and a few levels below it. It gives up after some thousands. */
void ram_files_under(RamDevices *devices, const char *folder, RamFileFound found, gpointer data);

/* An array of RamMapping, from the text of smaps. That file costs a walk of the page tables. */
GArray *ram_mappings_parse(RamDevices *devices, pid_t pid, const char *smaps);

typedef struct {
    RamFile file;
    pid_t creator;
} SysvSegment;

/* An array of SysvSegment: all of our IPC namespace. */
GArray *ram_sysv_segments(void);

/* All of the host's, but for huge pages. It is cheap enough for every look. */
guint64 ram_files_of_host(void);
