#include "agent/check/census.h"

#include "agent/system.h"

#define ALIGNMENT_BITS 3
#define DIGIT_BITS 9
#define DIGITS ((LEDGER_ADDRESS_BITS - ALIGNMENT_BITS) / DIGIT_BITS)
#define CLUSTER_GAP ((uintptr_t)16 << 20)

typedef uint32_t Histogram[1 << DIGIT_BITS];

static unsigned digit_of(LedgerRow row, int place)
{
    return row.key >> (ALIGNMENT_BITS + place * DIGIT_BITS) & ((1 << DIGIT_BITS) - 1);
}

static void distribute(const LedgerRow *from, LedgerRow *to, uint32_t count, int place,
                       Histogram histogram)
{
    for (uint32_t digit = 0, start = 0; digit < 1 << DIGIT_BITS; digit++) {
        uint32_t size = histogram[digit];
        histogram[digit] = start;
        start += size;
    }
    for (uint32_t i = 0; i < count; i++)
        to[histogram[digit_of(from[i], place)]++] = from[i];
}

/* By radix, so that its time is in proportion to the count. */
static bool list_in_order(Census *census)
{
    size_t size = census->count * sizeof(LedgerRow);
    LedgerRow *rows = system_map_array(size), *spare = system_map_array(size);
    Histogram *histograms = system_map(DIGITS * sizeof(Histogram));
    bool has_room = rows && spare && histograms;
    LedgerCursor cursor = {0};
    for (uint32_t i = 0; has_room && i < census->count; i++) {
        rows[i] = ledger_next(&books, &cursor);
        for (int place = 0; place < DIGITS; place++)
            histograms[place][digit_of(rows[i], place)]++;
    }
    for (int place = 0; has_room && place < DIGITS; place++) {
        if (histograms[place][digit_of(rows[0], place)] == census->count)
            continue;
        distribute(rows, spare, census->count, place, histograms[place]);
        LedgerRow *sorted = spare;
        spare = rows;
        rows = sorted;
    }
    system_unmap(spare, size);
    system_unmap(histograms, DIGITS * sizeof(Histogram));
    census->rows = rows;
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
