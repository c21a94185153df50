#include "agent/heap.h"

#include "agent/arena.h"
#include "agent/gaps.h"
#include "agent/loads.h"
#include "agent/next.h"
#include "agent/system.h"
#include "agent/tallies.h"
#include "agent/threads.h"

#include <errno.h>

static bool interposed;

void heap_start(void)
{
    interposed = loads_is_ours(next_lookup(RTLD_DEFAULT, "malloc"));
}

bool heap_is_interposed(void)
{
    return interposed;
}

void heap_begin_image(void)
{
    if (!interposed && settings.heap_mode != HEAP_MODE_OFF)
        agent_report(TROUBLE_OWN_ALLOCATOR);
}

/* Nobody copies all tallies at a peak: each saves its own value when it first changes after one. */
static void change_live(SharedTally *tally, int64_t change)
{
    SegmentHeader *header = segment();
    uint64_t peak_number = header->heap_peak_number;
    if (tally->values[HEAP_PEAK_NUMBER] != peak_number) {
        tally->values[HEAP_AT_PEAK] = tally->values[HEAP_LIVE];
        tally->values[HEAP_PEAK_NUMBER] = peak_number;
    }
    tally->values[HEAP_LIVE] += change;
    uint64_t live = header->heap_live += change, peak = header->heap_peak;
    while (live > peak) {
        if (atomic_compare_exchange_weak(&header->heap_peak, &peak, live)) {
            header->heap_peak_ns = system_clock_ns(CLOCK_MONOTONIC);
            header->heap_peak_number++;
            break;
        }
    }
}

static Ref find_callers_tally(void)
{
    AgentThread *thread = this_thread.thread ? this_thread.thread : threads_borrow();
    if (!thread)
        return 0;
    const Stack *stack = &thread->for_heap.stack;
    capture_callers(&thread->for_heap, thread->bounds);
    Ref tally = tallies_find(TALLY_HEAP, stack->frames, stack->length);
    if (thread != this_thread.thread)
        threads_give_back(thread);
    return tally;
}

static void record(void *address, size_t size, Weight weight)
{
    Ref ref = find_callers_tally();
    if (!ref)
        return;
    /* A library that bypasses our free leaves its record behind. */
    heap_freed(address);
    SharedTally *tally = arena_at(ref);
    tally->values[HEAP_ALLOCATED] += weight.bytes;
    tally->values[HEAP_ALLOCATIONS] += weight.blocks;
    if (blocks_insert(address, (Block){ref, size, weight.bytes}))
        change_live(tally, weight.bytes);
}

/* The countdown is capped so that no large block passes; the rest of the gap waits beside it. */
static bool gap_ends_in(size_t size)
{
    uint64_t gap = this_thread.heap_countdown + this_thread.heap_gap_rest;
    if (!this_thread.heap_has_gap)
        gap = gaps_draw(agent_random());
    bool ends = gap <= size;
    gap = ends ? gaps_draw(agent_random()) : gap - size - 1;
    this_thread.heap_has_gap = true;
    this_thread.heap_countdown = gap < HEAP_GAP ? gap : HEAP_GAP;
    this_thread.heap_gap_rest = gap - this_thread.heap_countdown;
    return ends;
}

static void look_at(void *address, size_t size)
{
    threads_adopt();
    if (settings.heap_mode == HEAP_MODE_OFF || !interposed)
        this_thread.heap_countdown = SIZE_MAX;
    else if (address && size >= HEAP_GAP)
        record(address, size, (Weight){size, 1});
    else if (size < HEAP_GAP && gap_ends_in(size) && address)
        record(address, size, gaps_weigh(size, agent_random()));
}

void *heap_allocated(void *address, size_t size)
{
    this_thread.heap_looks++;
    if (this_thread.busy)
        return address;
    if (!agent_is_active()) {
        if (environ)
            this_thread.heap_countdown = SIZE_MAX;
        return address;
    }
    int saved_errno = errno;
    this_thread.busy = true;
    look_at(address, size);
    this_thread.busy = false;
    errno = saved_errno;
    return address;
}

Block heap_detach(void *address)
{
    return agent_is_active() ? blocks_remove(address) : (Block){0};
}

void heap_release(Block block)
{
    if (block.tally)
        change_live(arena_at(block.tally), -(int64_t)block.weight);
}

void heap_reattach(void *address, Block block)
{
    int saved_errno = errno;
    if (block.tally && !blocks_insert(address, block))
        heap_release(block);
    errno = saved_errno;
}
