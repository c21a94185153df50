#include "agent/core/tallies.h"

#include "agent/core/modules.h"

#include <string.h>

#define MOST_LABELS 50000
static const PackedFrame dropped = FRAME_DROPPED;
static const char other_values[] = "[other]";

typedef Ref (*Allocate)(size_t size);

/* All three tables insert at the head of a chain; whoever loses that race searches again. */
static Ref find_node(Ref parent, PackedFrame frame, Allocate allocate)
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
        if (FRAME_MODULE(frame) && !modules_publish(FRAME_MODULE(frame)))
            return 0;
        if (!fresh && !(fresh = allocate(sizeof(SharedNode))))
            return 0;
        *(SharedNode *)arena_at(fresh) = (SharedNode){frame, parent, head};
    } while (!atomic_compare_exchange_strong(bucket, &head, fresh));
    return fresh;
}

static Ref find_tally(MetricId metric, Ref stack, Ref labels, Allocate allocate)
{
    SharedTally key = {.thread = this_thread.record,
                       .stack = stack,
                       .region = this_thread.timer,
                       .labels = labels,
                       .metric = metric};
    uint64_t hashed =
        ((uint64_t)key.thread << 32 | stack) + ((uint64_t)(key.region + labels) << 16);
    _Atomic Ref *bucket = &this_image->tallies[bucket_of(hashed, TALLY_BUCKET_BITS)];
    Ref head = *bucket, fresh = 0;
    do {
        for (Ref ref = head; ref;) {
            const SharedTally *tally = arena_at(ref);
            if (tally->stack == stack && tally->thread == key.thread &&
                tally->region == key.region && tally->labels == labels &&
                tally->metric == key.metric)
                return ref;
            ref = tally->chain;
        }
        if (!fresh &&
            !(fresh = allocate(sizeof key + tally_value_count(metric) * sizeof *key.values)))
            return 0;
        key.chain = head;
        *(SharedTally *)arena_at(fresh) = key;
    } while (!atomic_compare_exchange_strong(bucket, &head, fresh));
    arena_push(&segment()->tallies, fresh);
    return fresh;
}

/* Past MOST_LABELS all new values become one, so that a loop over names cannot fill the segment. */
static Ref find_label(Ref parent, LabelId key, const char *value)
{
    uint64_t hashed = (uint64_t)parent << 8 | key;
    for (const char *next = value; *next; next++)
        hashed = hashed * 31 + (unsigned char)*next;
    _Atomic Ref *bucket = &this_image->labels[bucket_of(hashed, LABEL_BUCKET_BITS)];
    Ref head = *bucket, fresh = 0, text = 0;
    do {
        for (Ref ref = head; ref;) {
            const SharedLabel *label = arena_at(ref);
            if (label->parent == parent && label->key == key &&
                strcmp(((const SharedText *)arena_at(label->value))->bytes, value) == 0)
                return ref;
            ref = label->chain;
        }
        if (value != other_values && this_image->label_count >= MOST_LABELS)
            return find_label(parent, key, other_values);
        if (!fresh &&
            (!(text = arena_copy_string(value)) || !(fresh = arena_allocate(sizeof(SharedLabel)))))
            return 0;
        *(SharedLabel *)arena_at(fresh) = (SharedLabel){parent, head, key, text};
    } while (!atomic_compare_exchange_strong(bucket, &head, fresh));
    this_image->label_count++;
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

static Ref find_stack(const PackedFrame *frames, uint32_t length, Allocate allocate)
{
    Ref stack = find_root(length, allocate);
    while (length-- > 0)
        if (!(stack = find_node(stack, frames[length], allocate)))
            return 0;
    return stack;
}

static Ref find(MetricId metric, const PackedFrame *frames, uint32_t length, Allocate allocate)
{
    Ref stack = find_stack(frames, length, allocate);
    return stack ? find_tally(metric, stack, 0, allocate) : 0;
}

Ref tallies_find(MetricId metric, const PackedFrame *leaf_first, uint32_t length)
{
    if (!this_thread.record)
        return 0;
    Ref tally = find(metric, leaf_first, length, arena_allocate);
    return tally ? tally : find(metric, &dropped, 1, arena_allocate_last_resort);
}

Ref tallies_find_labelled(Ref place, PackedFrame leaf, MetricId metric, const LabelValues *values)
{
    Ref labels = 0;
    bool has_room = true;
    for (LabelId key = 0; has_room && key < LABEL_COUNT; key++)
        if (values->of[key])
            has_room = (labels = find_label(labels, key, values->of[key]));
    Ref stack = ((const SharedTally *)arena_at(place))->stack;
    if (has_room && leaf)
        has_room = (stack = find_node(stack, leaf, arena_allocate));
    Ref tally = has_room ? find_tally(metric, stack, labels, arena_allocate) : 0;
    return tally ? tally : find(metric, &dropped, 1, arena_allocate_last_resort);
}

void tallies_count(Ref place, MetricId metric, uint64_t value, const LabelValues *labels)
{
    Ref tally = tallies_find_labelled(place, 0, metric, labels);
    if (tally)
        ((SharedTally *)arena_at(tally))->values[0] += value;
}

Ref tallies_crash_stack(const PackedFrame *leaf_first, uint32_t length)
{
    return find_stack(leaf_first, length, arena_allocate_last_resort);
}
