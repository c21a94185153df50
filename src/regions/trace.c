#include "regions/trace.h"
#include "regions/options.h"
#include "regions/strand.h"
#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 64
#define GROWTH 16

/* Most threads need little. One slice more than the limit is the one that is being written. */
static SharedRing *grow_ring(Strand *strand, SharedRing *old)
{
    uint64_t most = option_trace_limit() + 1,
             capacity = old ? old->capacity * GROWTH : FIRST_CAPACITY;
    capacity = capacity < most ? capacity : most;
    uint32_t ref = 0;
    size_t size = sizeof *old + capacity * sizeof *old->slices;
    bool is_recorded = life.agent && life.agent->wants_trace;
    SharedRing *ring = is_recorded && old ? life.agent->allocate(size, &ref)
                                          : life_allocate(size, is_recorded ? &ref : NULL);
    if (!ring)
        return old;
    ring->thread = strand->agent_thread;
    ring->capacity = capacity;
    if (old) {
        ring->count = ring->inherited = old->count;
        memcpy(ring->slices, old->slices, old->count * sizeof *old->slices);
    }
    life_publish(LIST_RINGS, ref);
    strand->ring = ring;
    return ring;
}

void strand_trace(Strand *strand, const Node *node, uint64_t start, uint64_t end)
{
    SharedRing *ring = atomic_load_explicit(&strand->ring, memory_order_relaxed);
    if (!ring || (ring->count + 1 == ring->capacity && ring->capacity <= option_trace_limit()))
        ring = grow_ring(strand, ring);
    if (!ring) {
        life.lost_slices++;
        return;
    }
    uint64_t count = atomic_load_explicit(&ring->count, memory_order_relaxed);
    ring->slices[count % ring->capacity] = (SharedSlice){start, end, node, node->context};
    atomic_store_explicit(&ring->count, count + 1, memory_order_release);
}

void trace_list_names(assay_table *names)
{
    for (const Strand *strand = life.strands; strand; strand = strand->older)
        for (const Node *node = strand->newest; node; node = node->older)
            table_row(names, 0, node->name->text, TIMER_REGION);
}

typedef struct {
    Scale scale;
    int64_t zero_ns;
} Axis;

static uint64_t place(const Axis *axis, uint64_t ticks)
{
    int64_t ns = (int64_t)scale_moment(&axis->scale, ticks) - axis->zero_ns;
    return ns > 0 ? (uint64_t)ns : 0;
}

static Slice slice_of(const Axis *axis, const Node *node, uint64_t start, uint64_t end)
{
    return (Slice){place(axis, start), place(axis, end), node->name->text, node->depth,
                   node->kind != TIMER_REGION};
}

static uint64_t put_strand(Lanes lanes, uint32_t process, const Strand *strand, const Axis *axis)
{
    const SharedRing *ring = strand->ring;
    const Node *newest = strand->newest;
    uint64_t end = ring ? ring->count : 0, first = ring ? ring_oldest(end, ring->capacity) : 0;
    Slice *slices = calloc(end - first + (newest ? newest->index : 0) + 1, sizeof *slices);
    if (!slices)
        return end;
    size_t count = 0;
    for (uint64_t number = first; number < end; number++) {
        SharedSlice slice = ring->slices[number % ring->capacity];
        atomic_thread_fence(memory_order_acquire);
        /* Its thread may be running, and have come round. */
        if (number >= ring_oldest(ring->count, ring->capacity))
            slices[count++] = slice_of(axis, slice.node, slice.start, slice.end);
    }
    uint64_t dropped = end - count, now = life_ticks();
    for (const Node *node = newest; node; node = node->older) {
        uint64_t started = node->shared->started;
        if (started && node->shared->ticks < 0)
            slices[count++] = slice_of(axis, node, started, now);
    }
    char title[32];
    snprintf(title, sizeof title, "thread %u", strand->number);
    lanes_add_thread(lanes, process, strand->number, title, slices, count);
    free(slices);
    return dropped;
}

static uint64_t put_oldest_first(Lanes lanes, uint32_t process, const Strand *strand,
                                 const Axis *axis)
{
    uint64_t dropped =
        strand ? put_oldest_first(lanes, process, strand->older, axis) : life.lost_slices;
    return strand ? dropped + put_strand(lanes, process, strand, axis) : dropped;
}

uint64_t trace_put_process(Lanes lanes, uint32_t number, const char *title, int64_t zero_ns)
{
    lanes_add_process(lanes, number, title);
    return put_oldest_first(lanes, number, life.strands, &(Axis){scale_from(life.began), zero_ns});
}
