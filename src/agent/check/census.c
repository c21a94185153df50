#include "agent/check/census.h"

#include "agent/system.h"

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)
#define MOST_LEVELS (LEDGER_ADDRESS_BITS / DIGIT_BITS + 1)
#define FEW_ROWS 32
#define CLUSTER_GAP ((uintptr_t)16 << 20)

/* For each digit, the part of the rows that it has yet to fill. */
typedef struct {
    uint32_t next[DIGITS], end[DIGITS];
} Level;

static void sort_few(LedgerRow *rows, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        LedgerRow row = rows[i];
        uint32_t to = i;
        for (; to && ledger_row_address(rows[to - 1]) > ledger_row_address(row); to--)
            rows[to] = rows[to - 1];
        rows[to] = row;
    }
}

/* The position of the highest digit in which the addresses differ. */
static int leading_shift(const LedgerRow *rows, uint32_t count)
{
    uintptr_t differences = DIGITS - 1;
    for (uint32_t i = 1; i < count; i++)
        differences |= ledger_row_address(rows[i]) ^ ledger_row_address(rows[0]);
    return 64 - __builtin_clzll(differences) - DIGIT_BITS;
}

/* By radix from the top, in place: a process that is ending may have little memory to spare. */
static void sort(LedgerRow *rows, uint32_t count, Level *level)
{
    if (count <= FEW_ROWS) {
        sort_few(rows, count);
        return;
    }
    int shift = leading_shift(rows, count);
    memset(level->end, 0, sizeof level->end);
    for (uint32_t i = 0; i < count; i++)
        level->end[(rows[i].key >> shift) % DIGITS]++;
    for (uint32_t digit = 0, start = 0; digit < DIGITS; digit++) {
        level->next[digit] = start;
        start = level->end[digit] += start;
    }
    /* A sweep places every row that it meets, so no swap waits for the one before. */
    for (uint32_t digit = 0; digit < DIGITS; digit++) {
        while (level->next[digit] < level->end[digit]) {
            for (uint32_t i = level->next[digit], end = level->end[digit]; i < end; i++) {
                LedgerRow row = rows[i], *place = &rows[level->next[(row.key >> shift) % DIGITS]++];
                rows[i] = *place;
                *place = row;
            }
        }
    }
    for (uint32_t digit = 0, start = 0; digit < DIGITS; start = level->end[digit++])
        sort(rows + start, level->end[digit] - start, level + 1);
}

static bool list_in_order(Census *census)
{
    census->rows = system_map_array(census->count * sizeof(LedgerRow));
    Level *levels = system_map(MOST_LEVELS * sizeof *levels);
    bool has_room = census->rows && levels;
    LedgerCursor cursor = {0};
    for (uint32_t i = 0; has_room && i < census->count; i++)
        census->rows[i] = ledger_next(&books, &cursor);
    if (has_room)
        sort(census->rows, census->count, levels);
    system_unmap(levels, MOST_LEVELS * sizeof *levels);
    return has_room;
}

/* An empty block still has an address. */
static uintptr_t reach_of(const Census *census, uint32_t index)
{
    return census_end(census, index) + !books_row_size(census->rows[index]);
}

static void find_spans(Census *census)
{
    for (uint32_t first = 0, i = 0; i < census->count; i++) {
        if (i + 1 == census->count ||
            census_start(census, i + 1) > reach_of(census, i) + CLUSTER_GAP) {
            ranges_add(&census->spans, census_start(census, first), reach_of(census, i));
            first = i + 1;
        }
    }
}

static void cut_slices(Census *census)
{
    uint32_t slice = 0, block = 0;
    for (size_t i = 0; i < census->spans.count; i++) {
        Range span = census->spans.items[i];
        uint32_t after = census_first_after(census, span.end), bits = 0;
        while ((span.end - span.start) >> bits > after - block)
            bits++;
        census->clusters[i] = (Cluster){slice, bits};
        for (uintptr_t start = span.start; start < span.end; start += (uintptr_t)1 << bits) {
            while (block + 1 < after && census_start(census, block + 1) <= start)
                block++;
            census->slices[slice++] = block;
        }
        census->slices[slice++] = after - 1;
        block = after;
    }
}

bool census_take(Census *census)
{
    size_t count = ledger_count(&books);
    *census = (Census){0};
    if (count == 0 || count >= NO_BLOCK / 2)
        return count == 0;
    census->count = count;
    if (!list_in_order(census))
        return false;
    find_spans(census);
    census->slice_capacity = count + 2 * census->spans.count;
    census->clusters = system_map(census->spans.count * sizeof(Cluster));
    census->slices = system_map_array(census->slice_capacity * sizeof(uint32_t));
    if (census->spans.is_incomplete || !census->clusters || !census->slices)
        return false;
    cut_slices(census);
    return true;
}

void census_free(Census *census)
{
    system_unmap(census->rows, census->count * sizeof(LedgerRow));
    system_unmap(census->clusters, census->spans.count * sizeof(Cluster));
    system_unmap(census->slices, census->slice_capacity * sizeof(uint32_t));
    ranges_free(&census->spans);
}

uint32_t census_find(const Census *census, uintptr_t address)
{
    const Range *span = ranges_find(&census->spans, address);
    if (!span)
        return NO_BLOCK;
    Cluster cluster = census->clusters[span - census->spans.items];
    const uint32_t *slice =
        &census->slices[cluster.first_slice + ((address - span->start) >> cluster.slice_bits)];
    uint32_t low = slice[0], high = slice[1];
    while (low < high) {
        uint32_t middle = (low + high + 1) / 2;
        if (census_start(census, middle) <= address)
            low = middle;
        else
            high = middle - 1;
    }
    return address < reach_of(census, low) ? low : NO_BLOCK;
}

uint32_t census_first_after(const Census *census, uintptr_t address)
{
    uint32_t low = 0, high = census->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (reach_of(census, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
