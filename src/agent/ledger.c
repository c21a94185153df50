#include "agent/ledger.h"

#include "agent/arena.h"
#include "agent/mappings.h"
#include "agent/system.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* Threads allocate from arenas of their own, so neighbours in memory share a shard. */
#define NEIGHBOURHOOD_BITS 21
#define ROWS_PER_PAGE 256
#define SMALL_TABLE_ROWS 2048
#define SHARDS (1 << LEDGER_SHARD_BITS)

typedef LedgerRow Row;

static LedgerShard *lock_shard(Ledger *ledger, uintptr_t address)
{
    LedgerShard *shard =
        &ledger->shards[bucket_of(address >> NEIGHBOURHOOD_BITS, LEDGER_SHARD_BITS)];
    if (!agent_is_single_threaded())
        system_lock(&shard->locked);
    return shard;
}

static void unlock(LedgerShard *shard)
{
    system_unlock(&shard->locked);
}

static uint32_t home_of(const LedgerShard *shard, uintptr_t address)
{
    return bucket_of(address, 32) * shard->capacity >> 32;
}

static uint32_t after(const LedgerShard *shard, uint32_t index)
{
    return index + 1 == shard->capacity ? 0 : index + 1;
}

/* The row of this address, or the free one where it would go. */
static uint32_t find(const LedgerShard *shard, uintptr_t address)
{
    uint32_t index = home_of(shard, address);
    while (shard->rows[index].key && ledger_row_address(shard->rows[index]) != address)
        index = after(shard, index);
    return index;
}

/* A small table can afford to be sparse, which makes it faster. */
static bool is_full(const LedgerShard *shard)
{
    return shard->count >=
           (shard->capacity < SMALL_TABLE_ROWS ? shard->capacity / 8 : shard->capacity / 5 * 4);
}

/* By half. */
__attribute__((noinline)) static bool grow(LedgerShard *shard, bool outlives_fork)
{
    int saved_errno = errno;
    uint32_t old_capacity = shard->capacity;
    uint32_t capacity = (old_capacity / ROWS_PER_PAGE * 3 / 2 + 1) * ROWS_PER_PAGE;
    Row *old_rows = shard->rows, *rows = system_map(capacity * sizeof(Row));
    if (rows) {
        if (!outlives_fork)
            system_call(SYS_madvise, rows, capacity * sizeof(Row), MADV_WIPEONFORK);
        mappings_label((uintptr_t)rows, capacity * sizeof(Row), FRAME_ASSAY);
        shard->rows = rows;
        shard->capacity = capacity;
        for (uint32_t i = 0; i < old_capacity; i++)
            if (old_rows[i].key)
                rows[find(shard, ledger_row_address(old_rows[i]))] = old_rows[i];
        mappings_unlabel((uintptr_t)old_rows);
        system_unmap(old_rows, old_capacity * sizeof(Row));
    } else {
        agent_report(TROUBLE_LEDGER_FULL);
    }
    errno = saved_errno;
    return rows;
}

LedgerEntry ledger_insert(Ledger *ledger, uintptr_t address, LedgerEntry entry)
{
    LedgerShard *shard = lock_shard(ledger, address);
    if (!is_full(shard) || grow(shard, ledger->outlives_fork)) {
        Row *row = &shard->rows[find(shard, address)], old = *row;
        *row = ledger_row(address, entry);
        shard->count += !old.key;
        entry = ledger_row_entry(old);
    }
    unlock(shard);
    return entry;
}

/* Moves up the rows that had to pass this one, so that no tombstone is needed. */
static void close_gap(LedgerShard *shard, uint32_t gap)
{
    for (uint32_t index = after(shard, gap); shard->rows[index].key; index = after(shard, index)) {
        uint32_t home = home_of(shard, ledger_row_address(shard->rows[index]));
        if (index - home >= index - gap) {
            shard->rows[gap] = shard->rows[index];
            gap = index;
        }
    }
    shard->rows[gap] = (Row){0};
}

LedgerEntry ledger_remove(Ledger *ledger, uintptr_t address)
{
    LedgerShard *shard = lock_shard(ledger, address);
    LedgerEntry entry = {0};
    if (shard->count) {
        uint32_t index = find(shard, address);
        entry = ledger_row_entry(shard->rows[index]);
        if (entry.tally) {
            close_gap(shard, index);
            shard->count--;
        }
    }
    unlock(shard);
    return entry;
}

LedgerEntry ledger_find(Ledger *ledger, uintptr_t address)
{
    LedgerShard *shard = lock_shard(ledger, address);
    LedgerEntry entry =
        ledger_row_entry(shard->count ? shard->rows[find(shard, address)] : (Row){0});
    unlock(shard);
    return entry;
}

void ledger_lock_all(Ledger *ledger)
{
    for (size_t i = 0; i < SHARDS; i++)
        system_lock(&ledger->shards[i].locked);
}

void ledger_unlock_all(Ledger *ledger)
{
    for (size_t i = 0; i < SHARDS; i++)
        unlock(&ledger->shards[i]);
}

size_t ledger_count(const Ledger *ledger)
{
    size_t count = 0;
    for (size_t i = 0; i < SHARDS; i++)
        count += ledger->shards[i].count;
    return count;
}

LedgerRow ledger_next(const Ledger *ledger, LedgerCursor *cursor)
{
    for (; cursor->shard < SHARDS; cursor->shard++, cursor->index = 0) {
        const LedgerShard *shard = &ledger->shards[cursor->shard];
        while (shard->count && cursor->index < shard->capacity)
            if (shard->rows[cursor->index++].key)
                return shard->rows[cursor->index - 1];
    }
    return (Row){0};
}
