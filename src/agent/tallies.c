#include "agent/tallies.h"

#include "agent/arena.h"
#include "agent/loads.h"

typedef Ref (*Allocate)(size_t size);

/* Both tables insert at the head of a chain; whoever loses that race searches again. */
static Ref find_node(Ref parent, Frame frame, Allocate allocate)
{
    _Atomic Ref *bucket =
        &this_image->nodes[bucket_of(frame + ((uint64_t)parent << 20), NODE_BUCKET_BITS)];
    Ref head = *bucket, fresh = 0;
    do {
        for (Ref ref = head; ref;) {
            const SharedNode *node = arena_at(ref);
            if (node->frame == frame && node->parent == parent)
                return ref;
            ref = node->chain;
        }
        if (FRAME_MODULE(frame) && !loads_publish(FRAME_MODULE(frame)))
            return 0;
        if (!fresh && !(fresh = allocate(sizeof(SharedNode))))
            return 0;
        *(SharedNode *)arena_at(fresh) = (SharedNode){frame, parent, head};
    } while (!atomic_compare_exchange_strong(bucket, &head, fresh));
    return fresh;
}

static Ref find_tally(TallyKind kind, Ref stack, Allocate allocate)
{
    SharedTally key = {
        .thread = this_thread.record, .stack = stack, .context = this_thread.context, .kind = kind};
    uint64_t hashed = ((uint64_t)key.thread << 32 | stack) + ((uint64_t)key.context << 16);
    _Atomic Ref *bucket = &this_image->tallies[bucket_of(hashed, TALLY_BUCKET_BITS)];
    Ref head = *bucket, fresh = 0;
    do {
        for (Ref ref = head; ref;) {
            const SharedTally *tally = arena_at(ref);
            if (tally->stack == stack && tally->thread == key.thread &&
                tally->context == key.context && tally->kind == key.kind)
                return ref;
            ref = tally->chain;
        }
        if (!fresh &&
            !(fresh = allocate(sizeof key + tally_value_count(kind) * sizeof *key.values)))
            return 0;
        key.chain = head;
        *(SharedTally *)arena_at(fresh) = key;
    } while (!atomic_compare_exchange_strong(bucket, &head, fresh));
    arena_push(&segment()->tallies, fresh);
    return fresh;
}

/* A marker that is a whole stack stays one, in a worker too. */
static Ref find_root(uint32_t length, Allocate allocate)
{
    if (LIKELY(!this_thread.origin) || length == 1)
        return 0;
    Team team = ((const SharedThread *)arena_at(this_thread.record))->team;
    return find_node(team.origin, team_marker(team, arena_at(team.leader)), allocate);
}

static Ref find_stack(const Frame *frames, uint32_t length, Allocate allocate)
{
    Ref stack = find_root(length, allocate);
    while (length-- > 0)
        if (!(stack = find_node(stack, frames[length], allocate)))
            return 0;
    return stack;
}

static Ref find(TallyKind kind, const Frame *frames, uint32_t length, Allocate allocate)
{
    Ref stack = find_stack(frames, length, allocate);
    return stack ? find_tally(kind, stack, allocate) : 0;
}

Ref tallies_find(TallyKind kind, const Frame *leaf_first, uint32_t length)
{
    static const Frame dropped = FRAME_DROPPED;
    if (!this_thread.record)
        return 0;
    Ref tally = find(kind, leaf_first, length, arena_allocate);
    return tally ? tally : find(kind, &dropped, 1, arena_allocate_last_resort);
}

Ref tallies_crash_stack(const Frame *leaf_first, uint32_t length)
{
    return find_stack(leaf_first, length, arena_allocate_last_resort);
}
