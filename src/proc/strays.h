/*
 * Files in RAM that were written and closed while nobody looked. The kernel does not say by whom.
 * They are a tree's only if they are our user's, and together about as long as what the tree wrote
 * in the same time to no known place.
 */
#pragma once

#include "proc/ram_files.h"

typedef struct {
    GHashTable *known;  /* by RamFileId: these are no strays */
    GPtrArray *folders; /* in which the tree has made files; the usual ones are searched too */
    guint64 since_ns;   /* Unix time */
    guint64 written;
} StraySearch;

void strays_find(RamDevices *devices, StraySearch search, RamFileFound found, gpointer data);
