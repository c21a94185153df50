#include "agent/check/quarantine.h"

#include "agent/check/books.h"
#include "agent/check/found.h"
#include "agent/check/guards.h"
#include "agent/check/padding.h"
#include "agent/mappings.h"
#include "agent/next.h"
#include "agent/system.h"
#include "agent/threads.h"

#include <errno.h>

/* Threads are spread over lanes, each of which is a ring with a lock. */
#define LANES 8
#define LANE_RECORDS (1 << 15)
#define LANE_BYTES ((size_t)8 << 20)
#define PREFETCH_DISTANCE 8

typedef struct {
    LedgerRow block;
    uint32_t release_tally;
    Function release_function;
} Record;

typedef struct {
    _Alignas(64) _Atomic bool locked;
    uint64_t admitted, released; /* how many; the records between the two still wait */
    size_t bytes;
    Record *records;
} Lane;

static Lane lanes[LANES];

static Record *record_at(const Lane *lane, uint64_t number)
{
    return &lane->records[number % LANE_RECORDS];
}

static FreedBlock unpack(const Record *record)
{
    return (FreedBlock){books_unpack(record->block),
                        {record->release_function, books_unpack_tally(record->release_tally)}};
}

static void lock(Lane *lane)
{
    books_open();
    if (!agent_is_single_threaded())
        system_lock(&lane->locked);
}

static void unlock(Lane *lane)
{
    system_unlock(&lane->locked);
    books_close();
}

/* A large block's pages are given back at once, and only its addresses wait. */
static size_t cost_of(HeapBlock block)
{
    size_t size = block.layout == LAYOUT_GUARDED ? guards_footprint(block) : block.size;
    return block.layout == LAYOUT_GUARDED && size > LARGE_BLOCK ? LARGE_BLOCK : size;
}

static void inspect(FreedBlock freed)
{
    int64_t offset =
        freed.block.layout == LAYOUT_GUARDED ? NO_DAMAGE : padding_damage_after_free(freed.block);
    if (offset == NO_DAMAGE)
        return;
    Found found = found_in(FOUND_WRITE_AFTER_FREE, freed.block, offset);
    found.is_found_later = true;
    found.release = found_trail(freed.release);
    found_add(&found);
    padding_poison(freed.block);
}

static void let_go(FreedBlock freed)
{
    inspect(freed);
    if (freed.block.layout == LAYOUT_GUARDED)
        guards_release(freed.block);
    else
        next.free(padding_origin(freed.block));
}

/* Until the lane is within these bounds. It is locked before and after, but not in between. */
static void shrink(Lane *lane, uint64_t most_records, size_t most_bytes)
{
    while (lane->admitted - lane->released > most_records || lane->bytes > most_bytes) {
        FreedBlock oldest = unpack(record_at(lane, lane->released++));
        lane->bytes -= cost_of(oldest.block);
        /* By now they have left the cache. */
        char *soon =
            (char *)ledger_row_address(record_at(lane, lane->released + PREFETCH_DISTANCE)->block);
        __builtin_prefetch(soon - 2 * FRONT_ZONE, 1);
        __builtin_prefetch(soon + 2 * FRONT_ZONE, 1);
        unlock(lane);
        let_go(oldest);
        lock(lane);
    }
}

__attribute__((noinline)) static bool make_records(Lane *lane)
{
    int saved_errno = errno;
    lane->records = system_map(LANE_RECORDS * sizeof(Record));
    mappings_label((uintptr_t)lane->records, LANE_RECORDS * sizeof(Record), FRAME_ASSAY);
    errno = saved_errno;
    return lane->records;
}

void quarantine_admit(FreedBlock freed)
{
    if (freed.block.layout == LAYOUT_GUARDED)
        guards_seal(freed.block);
    else
        padding_poison(freed.block);
    Lane *lane = &lanes[this_thread.thread ? this_thread.thread->ordinal % LANES : 0];
    lock(lane);
    if (!lane->records && !make_records(lane)) {
        unlock(lane);
        let_go(freed);
        return;
    }
    shrink(lane, LANE_RECORDS - 1, LANE_BYTES);
    *record_at(lane, lane->admitted++) = (Record){
        books_pack(freed.block), books_pack_tally(freed.release.tally), freed.release.function};
    lane->bytes += cost_of(freed.block);
    unlock(lane);
}

__attribute__((noinline)) bool quarantine_flush(void)
{
    bool had_any = false;
    for (Lane *lane = lanes; lane < lanes + LANES; lane++) {
        lock(lane);
        had_any |= lane->admitted != lane->released;
        shrink(lane, 0, SIZE_MAX);
        unlock(lane);
    }
    return had_any;
}

FreedBlock quarantine_search(uintptr_t address)
{
    FreedBlock best = {0};
    for (Lane *lane = lanes; lane < lanes + LANES; lane++) {
        lock(lane);
        uint64_t oldest = lane->admitted > LANE_RECORDS ? lane->admitted - LANE_RECORDS : 0;
        for (uint64_t number = lane->admitted; number-- > oldest;) {
            FreedBlock freed = unpack(record_at(lane, number));
            if (padding_surrounds(freed.block, address)) {
                /* One that still waits is newer than any that has gone. */
                if (!best.block.address || number >= lane->released)
                    best = freed;
                break;
            }
        }
        unlock(lane);
    }
    return best;
}

void quarantine_lock_all(void)
{
    for (Lane *lane = lanes; lane < lanes + LANES; lane++)
        system_lock(&lane->locked);
}

void quarantine_unlock_all(void)
{
    for (Lane *lane = lanes; lane < lanes + LANES; lane++)
        system_unlock(&lane->locked);
}

void quarantine_inspect(void)
{
    for (const Lane *lane = lanes; lane < lanes + LANES; lane++)
        for (uint64_t number = lane->released; number < lane->admitted; number++)
            inspect(unpack(record_at(lane, number)));
}
