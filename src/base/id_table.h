/*
 * Maps 64-bit keys to ids other than 0. It is for the loops that run once for each frame of each
 * file, where a GHashTable's three arrays and indirect calls would take most of the time.
 */
#pragma once

#include <glib.h>

typedef struct {
    guint64 key;
    guint32 id;
} IdEntry;

/* All zero: empty. */
typedef struct {
    IdEntry *entries;
    gsize capacity; /* a power of two */
    gsize room;     /* for new keys, before it must grow */
} IdTable;

void id_table_clear(IdTable *table);
void id_table_grow(IdTable *table);

static inline gsize id_table_home(guint64 key)
{
    return (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32;
}

/* For a key that is about to be asked for, in a table that is too large for the cache. */
static inline void id_table_prefetch(const IdTable *table, guint64 key)
{
    if (table->entries)
        __builtin_prefetch(&table->entries[id_table_home(key) & (table->capacity - 1)]);
}

/* The key's id. For a new key that is 0, and the caller must set it before the next call. */
static inline guint32 *id_table_at(IdTable *table, guint64 key)
{
    if (!table->room)
        id_table_grow(table);
    for (gsize i = id_table_home(key);; i++) {
        IdEntry *entry = &table->entries[i & (table->capacity - 1)];
        if (!entry->id) {
            entry->key = key;
            table->room--;
        }
        if (entry->key == key)
            return &entry->id;
    }
}

static inline guint64 id_pair(guint32 high, guint32 low)
{
    return (guint64)high << 32 | low;
}
