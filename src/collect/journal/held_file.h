/* A binary that the collector keeps open, or has copied to memory. */
#pragma once

#include "symbols/elf/extract.h"

#include <sys/stat.h>

typedef struct {
    int fd;
    struct stat status; /* of the file itself, when we got it */
    char *path;         /* as the kernel shows it */
    ElfOutline outline;
    gboolean may_change; /* it is no part of an installation */
    gboolean is_snapshot;
    guint needs; /* the wanted binaries that have nothing but this */
} HeldFile;

/* Takes over `fd`. NULL if it is no ELF file. */
HeldFile *held_file_new(int fd, const struct stat *status);
/* Leaves the descriptor open. */
void held_file_free(HeldFile *file);

/* Exchanges the file for a copy in memory, if it can. */
void held_file_take_snapshot(HeldFile *file);

gboolean held_file_matches(const HeldFile *file, const BinaryIdentity *identity);
/* Whether the size and the time are the same. */
gboolean held_file_looks_like(const HeldFile *file, const struct stat *status);
/* Whether the inode is, too. */
gboolean held_file_is(const HeldFile *file, const struct stat *status);
gboolean held_file_is_at(const HeldFile *file, const char *path);
/* FALSE once it has been written over. */
gboolean held_file_is_intact(const HeldFile *file);
