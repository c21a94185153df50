#include "agent/heap/heap.h"

#include "agent/heap/peak.h"
#include "agent/heap/sampling.h"
#include "agent/threads/lifetime.h"

#include <errno.h>

_Atomic uint16_t heap_filter[1 << FILTER_BITS];
bool heap_is_exact;

/* More than the agent's frames take while they record a block. */
#define STACK_TO_WIPE 2048

static bool interposed;
static bool is_measured; /* by our hooks, or through a sanitizer's */

/* Of this image's samples. */
static PeakJudge judge;
static _Atomic uint64_t freed_samples;

/* A copy of a block's address that we left there could hide its loss from the sanitizer. */
__attribute__((noinline)) static void wipe_dead_stack(void)
{
    char dead[STACK_TO_WIPE];
    memset(dead, 0, sizeof dead);
    __asm__ volatile("" : : "r"(dead) : "memory");
}

static void after_sanitizers_malloc(void *address, size_t size)
{
    if (heap_passes(size))
        return;
    heap_allocated(address, size, CALLER);
    wipe_dead_stack();
}

static void before_sanitizers_free(void *address)
{
    if (heap_may_know(address))
        heap_freed(address);
}

void heap_start(void)
{
    interposed = !sanitizer_has_allocator() && modules_is_ours(next_lookup(RTLD_DEFAULT, "malloc"));
    is_measured =
        interposed || (settings.heap_mode != HEAP_MODE_OFF && !settings.checks &&
                       sanitizer_watch_heap(after_sanitizers_malloc, before_sanitizers_free));
    heap_is_exact = is_measured && settings.heap_mode == HEAP_MODE_EXACT;
}

bool heap_is_interposed(void)
{
    return interposed;
}

void heap_begin_image(void)
{
    judge = (PeakJudge){0};
    freed_samples = 0;
    if (!is_measured && settings.heap_mode != HEAP_MODE_OFF)
        agent_report(sanitizer_has_allocator() && sanitizer_is_library() ? TROUBLE_SANITIZED_HEAP
                                                                         : TROUBLE_OWN_ALLOCATOR);
}

#define RELAXED memory_order_relaxed

/* Returns the value before. */
static inline uint64_t add(_Atomic uint64_t *value, uint64_t amount, bool is_alone)
{
    if (!is_alone)
        return atomic_fetch_add(value, amount);
    uint64_t before = atomic_load_explicit(value, RELAXED);
    atomic_store_explicit(value, before + amount, RELAXED);
    return before;
}

/*
 * Nobody copies all tallies at a peak: each saves its own value when it first changes after one.
 * Returns the live bytes of the whole heap.
 */
static inline uint64_t change_live(SharedTally *tally, int64_t change)
{
    bool is_alone = agent_is_single_threaded();
    SegmentHeader *header = segment();
    uint64_t peak_number = header->heap_peak_number;
    uint64_t before = add(&tally->values[HEAP_LIVE], change, is_alone);
    if (tally->values[HEAP_PEAK_NUMBER] != peak_number) {
        atomic_store_explicit(&tally->values[HEAP_AT_PEAK], before, RELAXED);
        atomic_store_explicit(&tally->values[HEAP_PEAK_NUMBER], peak_number, memory_order_release);
    }
    return add(&header->heap_live, change, is_alone) + change;
}

static inline void raise_peak(uint64_t live)
{
    SegmentHeader *header = segment();
    uint64_t peak = header->heap_peak;
    while (live > peak) {
        if (atomic_compare_exchange_weak(&header->heap_peak, &peak, live)) {
            header->heap_peak_number++;
            atomic_store_explicit(&header->heap_peak_ns, system_clock_ns(CLOCK_MONOTONIC_COARSE),
                                  RELAXED);
            break;
        }
    }
}

/* Only the tally's own thread changes these, unless it shares its record with others. */
static inline void count_allocation(SharedTally *tally, BlockWeight weight)
{
    bool is_alone = ((const SharedThread *)arena_at(tally->thread))->tid;
    add(&tally->values[HEAP_ALLOCATED], weight.bytes, is_alone);
    add(&tally->values[HEAP_ALLOCATIONS], weight.blocks, is_alone);
}

static _Atomic Ref *bucket_for(const void *address)
{
    return &this_image->samples[bucket_of((uintptr_t)address, SAMPLE_BUCKET_BITS)];
}

static bool insert_sample(void *address, Block sample)
{
    int saved_errno = errno;
    bool inserted =
        slots_insert(bucket_for(address), &segment()->samples, (uintptr_t)address, sample);
    *heap_filter_for(address) += inserted;
    errno = saved_errno;
    return inserted;
}

static inline Block remove_sample(void *address)
{
    Block sample = *heap_filter_for(address) ? slots_remove(bucket_for(address), (uintptr_t)address)
                                             : (Block){0};
    if (sample.tally)
        --*heap_filter_for(address);
    return sample;
}

/* With --heap exact the map keeps the accounts, and samples only tell the collector where to
 * look. */
static void release_sample(Block sample)
{
    if (!sample.tally || heap_is_exact)
        return;
    change_live(arena_at(sample.tally), -(int64_t)sample.weight);
    peak_remove_sample(&judge, sample.size, sample.weight, sample.flags >> BLOCK_ERA_SHIFT);
    if (sample.size < HEAP_GAP)
        freed_samples++;
}

static void record_sample(void *address, size_t size, BlockWeight weight, Ref tally)
{
    /* A library that bypasses our free leaves its record behind. */
    release_sample(remove_sample(address));
    Block sample = {size, weight.bytes, tally, BLOCK_PRIVATE | peak_era(&judge) << BLOCK_ERA_SHIFT};
    bool inserted = insert_sample(address, sample);
    if (heap_is_exact)
        return;
    count_allocation(arena_at(tally), weight);
    if (!inserted)
        return;
    uint64_t live = change_live(arena_at(tally), weight.bytes);
    if (peak_add_sample(&judge, size, weight.bytes, live, segment()->heap_peak))
        raise_peak(live);
}

static void release_entry(BlockMapEntry entry)
{
    if (entry.tally)
        change_live(arena_at(entry.tally), -(int64_t)entry.size);
}

static inline void count_exactly(void *address, size_t size, SharedTally *tally)
{
    count_allocation(tally, (BlockWeight){size, 1});
    if (size > tally->values[HEAP_LARGEST])
        tally->values[HEAP_LARGEST] = size;
    atomic_store_explicit(&((SharedThread *)arena_at(tally->thread))->last_block,
                          (uintptr_t)address, RELAXED);
}

static void record_exactly(void *address, size_t size, Ref ref)
{
    SharedTally *tally = arena_at(ref);
    count_exactly(address, size, tally);
    BlockMapEntry displaced =
        block_map_insert(&this_image->blocks, (uintptr_t)address, (BlockMapEntry){size, ref});
    if (displaced.tally == ref && displaced.size == size)
        return;
    release_entry(displaced);
    raise_peak(change_live(tally, size));
}

static uint64_t draw_gap(void)
{
    this_thread.heap_mean_gap =
        heap_is_exact ? HEAP_GAP : sampling_mean_gap(segment()->heap_live, freed_samples);
    return sampling_draw_gap(this_thread.heap_mean_gap, agent_random());
}

/*
 * What the block stands for; no blocks if it is not sampled. The countdown is capped so that no
 * block as large as the mean gap passes; the rest of the gap waits beside it.
 */
static BlockWeight sample_weight(size_t size)
{
    uint64_t gap = this_thread.heap_has_gap ? this_thread.heap_countdown + this_thread.heap_gap_rest
                                            : draw_gap();
    BlockWeight weight = {0};
    if (size >= this_thread.heap_mean_gap)
        weight = (BlockWeight){size, 1};
    else if (gap <= size)
        weight = sampling_weigh(size, this_thread.heap_mean_gap, agent_random());
    gap = weight.blocks ? draw_gap() : gap - size - 1;
    uint64_t cap = heap_is_exact ? 0 : this_thread.heap_mean_gap;
    this_thread.heap_has_gap = true;
    this_thread.heap_countdown = gap < cap ? gap : cap;
    this_thread.heap_gap_rest = gap - this_thread.heap_countdown;
    return weight;
}

static void look_at(void *address, size_t size, uintptr_t caller)
{
    if (!this_thread.thread)
        threads_adopt();
    if (settings.heap_mode == HEAP_MODE_OFF || !is_measured) {
        this_thread.heap_countdown = SIZE_MAX;
        return;
    }
    BlockWeight weight = sample_weight(size);
    if (!address || !(weight.blocks || heap_is_exact))
        return;
    Ref tally =
        heap_is_exact ? callers_remembered_tally(TALLY_HEAP, caller) : callers_tally(TALLY_HEAP);
    if (tally && heap_is_exact)
        record_exactly(address, size, tally);
    if (tally && weight.blocks)
        record_sample(address, size, weight, tally);
}

void *heap_allocated(void *address, size_t size, uintptr_t caller)
{
    this_thread.heap_looks++;
    if (agent_enter()) {
        look_at(address, size, caller);
        agent_leave();
    } else if (!this_thread.busy && environ) {
        this_thread.heap_countdown = SIZE_MAX;
    }
    return address;
}

static inline Detached detach(void *address)
{
    return (Detached){remove_sample(address),
                      heap_is_exact ? block_map_remove(&this_image->blocks, (uintptr_t)address)
                                    : (BlockMapEntry){0}};
}

static inline void release(const void *address, Detached block)
{
    release_sample(block.sample);
    if (!block.entry.tally)
        return;
    SharedTally *tally = arena_at(block.entry.tally);
    if (((SharedThread *)arena_at(tally->thread))->last_block == (uintptr_t)address)
        tally->values[HEAP_TEMPORARY]++;
    release_entry(block.entry);
}

__attribute__((flatten)) void heap_freed(void *address)
{
    if (address && agent_enter()) {
        release(address, detach(address));
        agent_leave();
    }
}

Detached heap_detach(void *address)
{
    Detached block = {0};
    if (address && agent_enter()) {
        block = detach(address);
        agent_leave();
    }
    return block;
}

void heap_release(const void *address, Detached block)
{
    if (agent_enter()) {
        release(address, block);
        agent_leave();
    }
}

void heap_reattach(void *address, Detached block)
{
    if (!agent_enter())
        return;
    if (block.sample.tally && !insert_sample(address, block.sample))
        release_sample(block.sample);
    if (block.entry.tally)
        release_entry(block_map_insert(&this_image->blocks, (uintptr_t)address, block.entry));
    agent_leave();
}

Ref heap_count(void *address, size_t size, uintptr_t caller)
{
    if (!this_thread.thread)
        threads_adopt();
    Ref tally = callers_remembered_tally(TALLY_HEAP, caller);
    if (!tally)
        return 0;
    count_exactly(address, size, arena_at(tally));
    raise_peak(change_live(arena_at(tally), size));
    BlockWeight weight = sample_weight(size);
    if (weight.blocks)
        record_sample(address, size, weight, tally);
    return tally;
}

void heap_discount(void *address, BlockMapEntry entry)
{
    release(address, (Detached){remove_sample(address), entry});
}

void heap_recount(BlockMapEntry entry)
{
    if (entry.tally && agent_enter()) {
        raise_peak(change_live(arena_at(entry.tally), entry.size));
        agent_leave();
    }
}
