#include "agent/check/check.h"
#include "agent/core/filters.h"
#include "agent/core/machine.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define USUAL_MAPPING_LIMIT 65530
#define MAPPINGS_PER_BLOCK 2
/* From this size glibc too maps each block afresh. */
#define HUGE_BLOCK ((size_t)32 << 20)
/* Below it, pages that a loop has to fault in again and again are our cost. */
#define MOST_FREED_BYTES ((size_t)256 << 20)
#define MOVED_AT_ONCE ((size_t)4 << 20)

BlockMap guarded_blocks = {.outlives_fork = true};

static size_t page_size, most_blocks;
static _Atomic size_t block_count, freed_bytes;

void guards_start(void)
{
    char text[24];
    system_read_text("/proc/sys/vm/max_map_count", text, sizeof text);
    size_t limit = *text ? strtoull(text, NULL, 10) : USUAL_MAPPING_LIMIT;
    /* The rest is left to the program. */
    most_blocks = limit / 4 * 3 / MAPPINGS_PER_BLOCK;
    page_size = getpagesize();
}

bool guards_are_due(size_t size)
{
    return settings.checks & CHECK_GUARD || size >= HUGE_BLOCK ||
           (size >= LARGE_BLOCK && freed_bytes < MOST_FREED_BYTES);
}

static uintptr_t round_up(uintptr_t value, size_t unit)
{
    return (value + unit - 1) & -unit;
}

GuardedPages guards_pages(uintptr_t address, size_t size)
{
    uintptr_t guard = round_up(address + size, page_size);
    return (GuardedPages){(address - FRONT_ZONE) & -page_size, guard, guard + page_size};
}

static bool list(uintptr_t address, size_t size)
{
    tables_enter();
    bool is_listed = !block_map_insert(&guarded_blocks, address, (BlockMapEntry){size, true}).tally;
    tables_leave();
    return is_listed;
}

static uintptr_t map_block(size_t size, size_t alignment)
{
    size_t body = round_up(size, alignment), open = round_up(FRONT_ZONE + body, page_size);
    long start = system_call(SYS_mmap, NULL, open + page_size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    if (start == -1)
        return 0;
    uintptr_t address = start + open - body;
    if (system_call(SYS_mprotect, start + open, page_size, PROT_NONE) == 0 && list(address, size))
        return address;
    system_call(SYS_munmap, start, open + page_size);
    return 0;
}

uintptr_t guards_allocate(size_t size, size_t alignment)
{
    /* Small blocks leave a share to the large ones that come later. */
    size_t most = size < LARGE_BLOCK ? most_blocks / 8 * 7 : most_blocks;
    if (alignment > page_size || block_count >= most)
        return 0;
    int saved_errno = errno;
    uintptr_t address = map_block(size, alignment);
    block_count += address != 0;
    errno = saved_errno;
    return address;
}

size_t guards_footprint(HeapBlock block)
{
    GuardedPages pages = guards_pages(block.address, block.size);
    return pages.guard - pages.start;
}

/* Its guard page is open then. */
bool guards_were_hit(HeapBlock block)
{
    int saved_errno = errno;
    char byte;
    bool is_open = system_peek(guards_pages(block.address, block.size).guard, &byte, sizeof byte);
    errno = saved_errno;
    return is_open;
}

/* Pages go back through libc, where MPI's libraries watch for it on behalf of RDMA. */
static void give_back(uintptr_t start, size_t size)
{
    if (!filters_forbid(SYS_madvise,
                        (long[MACHINE_LEAST_WORDS]){(long)start, (long)size, MADV_DONTNEED}))
        madvise((void *)start, size, MADV_DONTNEED);
}

void guards_move_out(void *to, HeapBlock block, size_t size)
{
    size_t done = 0;
    for (; size - done > MOVED_AT_ONCE; done += MOVED_AT_ONCE) {
        memcpy((char *)to + done, (const char *)block.address + done, MOVED_AT_ONCE);
        give_back(round_up(block.address + done, page_size), MOVED_AT_ONCE - page_size);
    }
    memcpy((char *)to + done, (const char *)block.address + done, size - done);
}

void guards_seal(HeapBlock block)
{
    int saved_errno = errno;
    GuardedPages pages = guards_pages(block.address, block.size);
    system_call(SYS_mprotect, pages.start, pages.end - pages.start, PROT_NONE);
    freed_bytes += block.size < HUGE_BLOCK ? block.size : 0;
    if (block.size >= LARGE_BLOCK)
        give_back(pages.start, pages.end - pages.start);
    errno = saved_errno;
}

void guards_release(HeapBlock block)
{
    int saved_errno = errno;
    GuardedPages pages = guards_pages(block.address, block.size);
    tables_enter();
    block_map_remove(&guarded_blocks, block.address);
    tables_leave();
    munmap((void *)pages.start, pages.end - pages.start);
    block_count--;
    errno = saved_errno;
}

static bool has_page_at(BlockMapRow row, uintptr_t address)
{
    GuardedPages pages = guards_pages(block_map_row_address(row), block_map_row_entry(row).size);
    return pages.start <= address && address < pages.end;
}

uintptr_t guards_find_owner(uintptr_t address)
{
    return block_count ? block_map_row_address(tables_search(&guarded_blocks, has_page_at, address))
                       : 0;
}
