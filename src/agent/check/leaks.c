#include "agent/check/leaks.h"

#include "agent/arena.h"
#include "agent/check/found.h"
#include "agent/check/interior.h"
#include "agent/check/padding.h"
#include "agent/check/pages.h"
#include "agent/check/roots.h"
#include "agent/loads.h"
#include "agent/system.h"
#include "agent/threads.h"

typedef struct {
    uint8_t kind;    /* a FoundKind; each block starts as definitely lost */
    bool is_waiting; /* to have its own pointers followed */
} Mark;

typedef struct {
    const Census *census;
    Range all_blocks;
    Maps maps;
    PageReader *reader;
    Mark *marks;
    uint32_t *waiting, waiting_count;
    uint64_t *indirect_bytes;
    bool source_is_reachable;
    uint32_t lost_head; /* the lost block from which we came, or NO_BLOCK if from a root */
} Search;

_Static_assert(FOUND_DEFINITE_LEAK == 0, "marks start zeroed");

static void mark(Search *search, uint32_t block, FoundKind kind)
{
    if (!search->marks[block].is_waiting)
        search->waiting[search->waiting_count++] = block;
    search->marks[block] = (Mark){kind, true};
}

static Range range_of(const Search *search, uint32_t block)
{
    return (Range){census_start(search->census, block), census_end(search->census, block)};
}

static bool is_owner(const Search *search, uintptr_t pointer, uint32_t block)
{
    Range range = range_of(search, block);
    if (pointer == range.start)
        return true;
    uintptr_t word;
    bool is_readable =
        !padding_may_be_protected(range.start, range.end - range.start) ||
        (system_peek(range.start, &word, sizeof word) && system_peek(pointer, &word, 1));
    return is_readable && interior_pointer_is_owner(pointer, range, &search->maps);
}

static void follow(Search *search, uintptr_t pointer)
{
    uint32_t block = census_find(search->census, pointer), head = search->lost_head;
    if (block == NO_BLOCK || search->marks[block].kind == FOUND_REACHABLE)
        return;
    bool is_unreached = search->marks[block].kind == FOUND_DEFINITE_LEAK;
    if (head == NO_BLOCK) {
        if (search->source_is_reachable && is_owner(search, pointer, block))
            mark(search, block, FOUND_REACHABLE);
        else if (is_unreached)
            mark(search, block, FOUND_POSSIBLE_LEAK);
    } else if (is_unreached && block != head) {
        /* It may have been a head itself. */
        search->indirect_bytes[head] +=
            books_row_size(search->census->rows[block]) + search->indirect_bytes[block];
        mark(search, block, FOUND_INDIRECT_LEAK);
    }
}

static void follow_words(const uintptr_t *words, size_t count, void *data)
{
    Search *search = data;
    uintptr_t lowest = search->all_blocks.start, width = search->all_blocks.end - lowest;
    for (size_t i = 0; i < count; i++)
        if (words[i] - lowest < width)
            follow(search, words[i]);
}

static void follow_waiting(Search *search)
{
    while (search->waiting_count) {
        uint32_t block = search->waiting[--search->waiting_count];
        search->marks[block].is_waiting = false;
        search->source_is_reachable = search->marks[block].kind == FOUND_REACHABLE;
        Range range = range_of(search, block);
        if (padding_may_be_protected(range.start, range.end - range.start))
            pages_read(search->reader, range, follow_words, search);
        else
            follow_words((const uintptr_t *)range.start,
                         (range.end - range.start) / sizeof(uintptr_t), search);
    }
}

static void follow_root(Search *search, Range root)
{
    const Census *census = search->census;
    for (uint32_t block = census_first_after(census, root.start); root.start < root.end; block++) {
        Range taken = block < census->count ? range_of(search, block) : (Range){root.end, root.end};
        /* Between close neighbours there are only red zones and the allocator's headers. */
        if (taken.start >= root.end)
            pages_read(search->reader, root, follow_words, search);
        else if (taken.start > root.start + PADDING_WIDEST_GAP)
            pages_read(search->reader, (Range){root.start, taken.start}, follow_words, search);
        root.start = taken.end;
    }
}

static void follow_threads(Search *search, World world)
{
    for (const StoppedThread *thread = world.threads; thread < world.threads + world.count;
         thread++)
        for (int i = 0; thread->state == THREAD_PARKED && i < ARCH_REGISTERS; i++)
            if (thread->registers.known >> i & 1)
                follow(search, thread->registers.value[i]);
    /* Without us libc would hold these. */
    for (const AgentThread *thread = threads_newest(); thread; thread = thread->older)
        follow(search, (uintptr_t)thread->argument);
}

/*
 * Blocks without a stack are not this image's to answer for. The loader keeps thread-local storage
 * by pointers that are aligned or offset, and frees it when it sees fit.
 */
static void keep_exempt_blocks(Search *search)
{
    uint16_t loader = loads_initial_id(_r_debug.r_brk);
    for (uint32_t block = 0; block < search->census->count; block++) {
        if (search->marks[block].kind == FOUND_REACHABLE)
            continue;
        Ref tally = books_unpack(search->census->rows[block]).allocation.tally;
        Ref leaf = tally ? ((const SharedTally *)arena_at(tally))->stack : 0;
        if (!tally ||
            (leaf && loader && FRAME_MODULE(((const SharedNode *)arena_at(leaf))->frame) == loader))
            mark(search, block, FOUND_REACHABLE);
    }
}

static void classify(Search *search, const Ranges *roots, World world)
{
    search->lost_head = NO_BLOCK;
    search->source_is_reachable = true;
    follow_threads(search, world);
    for (size_t i = 0; i < roots->count; i++)
        follow_root(search, roots->items[i]);
    keep_exempt_blocks(search);
    follow_waiting(search);
    for (uint32_t block = 0; block < search->census->count; block++) {
        if (search->marks[block].kind == FOUND_DEFINITE_LEAK) {
            search->lost_head = block;
            mark(search, block, FOUND_DEFINITE_LEAK);
            follow_waiting(search);
        }
    }
}

/* Neighbours are often alike, and are then reported together. */
static void report(const Search *search)
{
    Found sum = {0};
    Call call = {0};
    for (uint32_t i = 0; i < search->census->count; i++) {
        HeapBlock block = books_unpack(search->census->rows[i]);
        FoundKind kind = search->marks[i].kind;
        if (block.allocation.tally != call.tally || block.allocation.function != call.function ||
            kind != sum.kind) {
            if (call.tally)
                found_add(&sum);
            call = block.allocation;
            sum = (Found){.kind = kind, .allocation = found_trail(call)};
        }
        sum.count++;
        sum.bytes += block.size;
        sum.indirect_bytes += kind == FOUND_DEFINITE_LEAK ? search->indirect_bytes[i] : 0;
    }
    if (call.tally)
        found_add(&sum);
}

bool leaks_search(const Census *census, World world)
{
    if (!census->count)
        return true;
    Search search = {.census = census,
                     .all_blocks = {census->spans.items[0].start,
                                    census->spans.items[census->spans.count - 1].end}};
    size_t size = census->count *
                  (sizeof *search.indirect_bytes + sizeof *search.waiting + sizeof *search.marks);
    bool has_maps = procfs_read_maps(&search.maps);
    Ranges roots = roots_find(&search.maps, world);
    search.reader = pages_open();
    search.indirect_bytes = system_map(size);
    bool has_memory = search.reader && search.indirect_bytes && !roots.is_incomplete;
    if (has_maps && has_memory) {
        search.waiting = (uint32_t *)(search.indirect_bytes + census->count);
        search.marks = (Mark *)(search.waiting + census->count);
        classify(&search, &roots, world);
        report(&search);
    } else {
        found_omit(has_memory ? OMITTED_NO_PROC : OMITTED_NO_MEMORY);
    }
    system_unmap(search.indirect_bytes, size);
    pages_close(search.reader);
    ranges_free(&roots);
    procfs_free_maps(&search.maps);
    return has_maps && has_memory;
}
