#include "base/id_table.h"

#define FIRST_CAPACITY 16

void id_table_clear(IdTable *table)
{
    g_free(table->entries);
    *table = (IdTable){0};
}

void id_table_grow(IdTable *table)
{
    IdTable old = *table;
    gsize capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
    *table = (IdTable){g_new0(IdEntry, capacity), capacity, capacity / 8 * 5};
    for (gsize i = 0; i < old.capacity; i++)
        if (old.entries[i].id)
            *id_table_at(table, old.entries[i].key) = old.entries[i].id;
    g_free(old.entries);
}
