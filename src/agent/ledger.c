#include "agent/ledger.h"

#include "agent/arena.h"
#include "agent/mappings.h"
#include "agent/system.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Threads allocate from arenas of their own, so neighbours in memory share a shard. */
#define NEIGHBOURHOOD_BITS 16
#define ROWS_PER_PAGE 256
#define SMALL_TABLE_ROWS 2048
#define ADDRESS_MASK (((uint64_t)1 << 48) - 1)

typedef struct LedgerRow {
    uint64_t key; /* the address, below bits 32 to 47 of the size; 0 if the row is free */
    uint32_t size_low;
    Ref tally;
} Row;

static LedgerShard *lock_shard(uintptr_t address)
{
    LedgerShard *shard =
        &this_image->ledger[bucket_of(address >> NEIGHBOURHOOD_BITS, LEDGER_SHARD_BITS)];
    if (agent_is_single_threaded())
        return shard;
    for (unsigned tries = 0; atomic_exchange_explicit(&shard->locked, true, memory_order_acquire);
         tries++)
        system_back_off(tries);
    return shard;
}

static void unlock(LedgerShard *shard)
{
    atomic_store_explicit(&shard->locked, false, memory_order_release);
}

static uint32_t home_of(const LedgerShard *shard, uint64_t key)
{
    return bucket_of(key & ADDRESS_MASK, 32) * shard->capacity >> 32;
}

static uint32_t after(const LedgerShard *shard, uint32_t index)
{
    return index + 1 == shard->capacity ? 0 : index + 1;
}

/* The row of this address, or the free one where it would go. */
static uint32_t find(const LedgerShard *shard, uintptr_t address)
{
    uint32_t index = home_of(shard, address);
    while (shard->rows[index].key && (shard->rows[index].key & ADDRESS_MASK) != address)
        index = after(shard, index);
    return index;
}

static LedgerEntry entry_of(Row row)
{
    return (LedgerEntry){row.key >> 48 << 32 | row.size_low, row.tally};
}

/* A small table can afford to be sparse, which makes it faster. */
static bool is_full(const LedgerShard *shard)
{
    return shard->count >=
           (shard->capacity < SMALL_TABLE_ROWS ? shard->capacity / 8 : shard->capacity / 5 * 4);
}

/* By half. */
__attribute__((noinline)) static bool grow(LedgerShard *shard)
{
    int saved_errno = errno;
    uint32_t old_capacity = shard->capacity;
    uint32_t capacity = (old_capacity / ROWS_PER_PAGE * 3 / 2 + 1) * ROWS_PER_PAGE;
    Row *old_rows = shard->rows, *rows = system_map(capacity * sizeof(Row));
    if (rows) {
        syscall(SYS_madvise, rows, capacity * sizeof(Row), MADV_WIPEONFORK);
        mappings_label((uintptr_t)rows, capacity * sizeof(Row), FRAME_ASSAY);
        shard->rows = rows;
        shard->capacity = capacity;
        for (uint32_t i = 0; i < old_capacity; i++)
            if (old_rows[i].key)
                rows[find(shard, old_rows[i].key & ADDRESS_MASK)] = old_rows[i];
        mappings_unlabel((uintptr_t)old_rows);
        syscall(SYS_munmap, old_rows, old_capacity * sizeof(Row));
    } else {
        agent_report(TROUBLE_LEDGER_FULL);
    }
    errno = saved_errno;
    return rows;
}

LedgerEntry ledger_insert(uintptr_t address, LedgerEntry entry)
{
    LedgerShard *shard = lock_shard(address);
    if (!is_full(shard) || grow(shard)) {
        Row *row = &shard->rows[find(shard, address)], old = *row;
        *row = (Row){address | entry.size >> 32 << 48, (uint32_t)entry.size, entry.tally};
        shard->count += !old.key;
        entry = entry_of(old);
    }
    unlock(shard);
    return entry;
}

/* Moves up the rows that had to pass this one, so that no tombstone is needed. */
static void close_gap(LedgerShard *shard, uint32_t gap)
{
    for (uint32_t index = after(shard, gap); shard->rows[index].key; index = after(shard, index)) {
        uint32_t home = home_of(shard, shard->rows[index].key);
        if (index - home >= index - gap) {
            shard->rows[gap] = shard->rows[index];
            gap = index;
        }
    }
    shard->rows[gap] = (Row){0};
}

LedgerEntry ledger_remove(uintptr_t address)
{
    LedgerShard *shard = lock_shard(address);
    LedgerEntry entry = {0};
    if (shard->count) {
        uint32_t index = find(shard, address);
        entry = entry_of(shard->rows[index]);
        if (entry.tally) {
            close_gap(shard, index);
            shard->count--;
        }
    }
    unlock(shard);
    return entry;
}
