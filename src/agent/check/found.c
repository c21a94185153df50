#include "agent/check/found.h"

#include "agent/arena.h"
#include "agent/channel.h"

#include <errno.h>

#define BUCKET_BITS 14

typedef struct {
    SharedDefect shared;
    Ref chain;
    FoundTrail fault, allocation, release;
} Record;

static _Atomic Ref buckets[1 << BUCKET_BITS];

void found_forget(void)
{
    memset(buckets, 0, sizeof buckets);
}

void found_omit(Omitted reason)
{
    if (agent_is_active())
        segment()->check.omitted |= reason;
}

static bool trails_are_equal(FoundTrail a, FoundTrail b)
{
    return a.tally == b.tally && (a.function && b.function ? strcmp(a.function, b.function) == 0
                                                           : a.function == b.function);
}

/* Descriptors without a stack are told apart by their numbers. */
static bool stands_for(const Record *record, const Found *found)
{
    return record->shared.kind == found->kind &&
           record->shared.is_found_later == found->is_found_later &&
           trails_are_equal(record->allocation, found->allocation) &&
           trails_are_equal(record->fault, found->fault) &&
           trails_are_equal(record->release, found->release) &&
           (found->allocation.tally || record->shared.descriptor == found->descriptor);
}

static const SharedTally *tally_of(FoundTrail trail)
{
    static const SharedTally none;
    return trail.tally ? arena_at(trail.tally) : &none;
}

static SharedTrail share(FoundTrail trail)
{
    return (SharedTrail){tally_of(trail)->stack,
                         trail.function ? arena_copy_string(trail.function) : 0};
}

static Ref make_record(const Found *found)
{
    Ref thread = tally_of(found->fault.tally ? found->fault : found->allocation)->thread;
    Record record = {.shared = {.kind = found->kind,
                                .thread = thread ? thread : this_thread.record,
                                .fault = share(found->fault),
                                .allocation = share(found->allocation),
                                .release = share(found->release),
                                .is_found_later = found->is_found_later,
                                .has_block = found->has_block,
                                .place = found->place ? arena_copy_string(found->place) : 0,
                                .descriptor = found->descriptor,
                                .block_size = found->block_size,
                                .offset = found->offset},
                     .fault = found->fault,
                     .allocation = found->allocation,
                     .release = found->release};
    Ref ref = arena_allocate(sizeof record);
    if (ref)
        memcpy(arena_at(ref), &record, sizeof record);
    return ref;
}

static void count(Record *record, const Found *found)
{
    record->shared.bytes += found->bytes;
    record->shared.indirect_bytes += found->indirect_bytes;
    record->shared.count += found->count ? found->count : 1;
}

__attribute__((noinline)) void found_add(const Found *found)
{
    if (!agent_is_active())
        return;
    uint64_t hashed = ((uint64_t)found->allocation.tally << 32 | found->fault.tally) + found->kind;
    _Atomic Ref *bucket = &buckets[bucket_of(hashed, BUCKET_BITS)];
    Ref head = *bucket;
    for (Ref ref = head; ref; ref = ((const Record *)arena_at(ref))->chain) {
        if (stands_for(arena_at(ref), found)) {
            count(arena_at(ref), found);
            return;
        }
    }
    int saved_errno = errno;
    Ref fresh = make_record(found);
    if (fresh) {
        /* Threads that race here make two records, which the report merges. */
        Record *record = arena_at(fresh);
        count(record, found);
        do
            record->chain = head;
        while (!atomic_compare_exchange_weak(bucket, &head, fresh));
        arena_push(&segment()->check.defects, fresh);
        /* After a misuse the whole job may be killed at any moment. */
        if (FOUND_DOUBLE_FREE <= found->kind && found->kind < FOUND_OPEN_DESCRIPTOR)
            channel_ring();
    } else {
        found_omit(OMITTED_FULL);
    }
    errno = saved_errno;
}

bool found_repeat(Ref fault)
{
    for (Ref ref = segment()->check.defects; ref;) {
        Record *record = arena_at(ref);
        if (record->fault.tally == fault && record->shared.kind <= FOUND_INVALID_FREE) {
            record->shared.count++;
            return true;
        }
        ref = record->shared.older;
    }
    return false;
}
