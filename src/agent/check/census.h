/* The live blocks in the order of their addresses, and which of them holds an address. */
#pragma once

#include "agent/check/books.h"
#include "agent/check/ranges.h"

#define NO_BLOCK UINT32_MAX

#pragma GCC visibility push(hidden)

/* Blocks that lie close together. Its addresses are cut into about as many slices as it has blocks.
 */
typedef struct {
    uint32_t first_slice;
    uint32_t slice_bits;
} Cluster;

typedef struct {
    uint32_t count;
    LedgerRow *rows;
    Ranges spans; /* one for each cluster */
    Cluster *clusters;
    uint32_t *slices; /* the last block that starts at or before each */
    size_t slice_capacity;
} Census;

/* The caller has locked the books. False if there is no memory; free it all the same. */
bool census_take(Census *census);
void census_free(Census *census);

static inline uintptr_t census_start(const Census *census, uint32_t index)
{
    return ledger_row_address(census->rows[index]);
}

static inline uintptr_t census_end(const Census *census, uint32_t index)
{
    return census_start(census, index) + books_row_size(census->rows[index]);
}

/* The block that this address points to or into, or NO_BLOCK. */
uint32_t census_find(const Census *census, uintptr_t address);

/* The first block that ends after this address; else the count. */
uint32_t census_first_after(const Census *census, uintptr_t address);

#pragma GCC visibility pop
