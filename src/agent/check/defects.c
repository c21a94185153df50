#include "agent/check/check.h"
#include "agent/core/filters.h"

#include <errno.h>

#define BUCKET_BITS 14

typedef struct {
    SharedDefect shared;
    Ref chain;
    DefectTrail fault, allocation, release;
} DefectRecord;

static _Atomic Ref buckets[1 << BUCKET_BITS];
static _Atomic uint32_t lasting_omissions;

void defects_forget(void)
{
    memset(buckets, 0, sizeof buckets);
    defects_omit(lasting_omissions);
}

void defects_omit(Omitted reason)
{
    if (reason == OMITTED_NO_MEMORY && filters_forbid_mapping())
        reason = OMITTED_FILTERED_MEMORY;
    if (agent_is_active())
        segment()->check.omitted |= reason;
}

void defects_omit_from_now(Omitted reason)
{
    lasting_omissions |= reason;
    defects_omit(reason);
}

bool defects_are_omitted(uint32_t reasons)
{
    return lasting_omissions & reasons;
}

static bool trails_are_equal(DefectTrail a, DefectTrail b)
{
    return a.tally == b.tally && (a.function && b.function ? strcmp(a.function, b.function) == 0
                                                           : a.function == b.function);
}

/* Descriptors without a stack are told apart by their numbers. */
static bool stands_for(const DefectRecord *record, const DefectReport *defect)
{
    return record->shared.kind == defect->kind &&
           record->shared.is_found_later == defect->is_found_later &&
           trails_are_equal(record->allocation, defect->allocation) &&
           trails_are_equal(record->fault, defect->fault) &&
           trails_are_equal(record->release, defect->release) &&
           (defect->allocation.tally || record->shared.descriptor == defect->descriptor);
}

static const SharedTally *tally_of(DefectTrail trail)
{
    static const SharedTally none;
    return trail.tally ? arena_at(trail.tally) : &none;
}

static SharedTrail shared_trail(DefectTrail trail)
{
    return (SharedTrail){tally_of(trail)->stack,
                         trail.function ? arena_copy_string(trail.function) : 0};
}

static Ref make_record(const DefectReport *defect)
{
    Ref thread = tally_of(defect->fault.tally ? defect->fault : defect->allocation)->thread;
    DefectRecord record = {.shared = {.kind = defect->kind,
                                      .thread = thread ? thread : this_thread.record,
                                      .fault = shared_trail(defect->fault),
                                      .allocation = shared_trail(defect->allocation),
                                      .release = shared_trail(defect->release),
                                      .is_found_later = defect->is_found_later,
                                      .has_block = defect->has_block,
                                      .place = defect->place ? arena_copy_string(defect->place) : 0,
                                      .descriptor = defect->descriptor,
                                      .block_size = defect->block_size,
                                      .offset = defect->offset},
                           .fault = defect->fault,
                           .allocation = defect->allocation,
                           .release = defect->release};
    Ref ref = arena_allocate(sizeof record);
    if (ref)
        memcpy(arena_at(ref), &record, sizeof record);
    return ref;
}

static void count(DefectRecord *record, const DefectReport *defect)
{
    record->shared.bytes += defect->bytes;
    record->shared.indirect_bytes += defect->indirect_bytes;
    record->shared.count += defect->count ? defect->count : 1;
}

__attribute__((noinline)) void defects_add(const DefectReport *defect)
{
    if (!agent_is_active())
        return;
    uint64_t hashed =
        ((uint64_t)defect->allocation.tally << 32 | defect->fault.tally) + defect->kind;
    _Atomic Ref *bucket = &buckets[bucket_of(hashed, BUCKET_BITS)];
    Ref head = *bucket;
    for (Ref ref = head; ref; ref = ((const DefectRecord *)arena_at(ref))->chain) {
        if (stands_for(arena_at(ref), defect)) {
            count(arena_at(ref), defect);
            return;
        }
    }
    int saved_errno = errno;
    Ref fresh = make_record(defect);
    if (fresh) {
        /* Threads that race here make two records, which the report merges. */
        DefectRecord *record = arena_at(fresh);
        count(record, defect);
        do
            record->chain = head;
        while (!atomic_compare_exchange_weak(bucket, &head, fresh));
        arena_push(&segment()->check.defects, fresh);
        /* After a misuse the whole job may be killed at any moment. */
        if (DEFECT_KIND_DOUBLE_FREE <= defect->kind && defect->kind < DEFECT_KIND_OPEN_DESCRIPTOR)
            channel_ring();
    } else {
        defects_omit(OMITTED_FULL);
    }
    errno = saved_errno;
}

bool defects_repeat(Ref fault)
{
    for (Ref ref = segment()->check.defects; ref;) {
        DefectRecord *record = arena_at(ref);
        if (record->fault.tally == fault && record->shared.kind <= DEFECT_KIND_INVALID_FREE) {
            record->shared.count++;
            return true;
        }
        ref = record->shared.older;
    }
    return false;
}
