#include "agent/check/books.h"

#include "agent/check/padding.h"

#define LAYOUT_BITS 2

__thread unsigned books_are_open;
Ledger books = {.outlives_fork = true};

/* A stored tally counts from here, so that all of a parent's lie below. Never 0: that is no row. */
static uint32_t first_tally = 1;

uint32_t books_pack_tally(Ref tally)
{
    return first_tally + tally;
}

Ref books_unpack_tally(uint32_t packed)
{
    return packed > first_tally ? packed - first_tally : 0;
}

void books_disown(uint64_t segment_size)
{
    first_tally += segment_size / REF_UNIT;
}

static LedgerEntry entry_of(HeapBlock block)
{
    uint64_t traits = (uint64_t)block.allocation.function << LAYOUT_BITS | block.layout;
    return (LedgerEntry){traits << BLOCK_SIZE_BITS | block.size,
                         books_pack_tally(block.allocation.tally)};
}

static HeapBlock block_of(uintptr_t address, LedgerEntry entry)
{
    uint32_t traits = entry.size >> BLOCK_SIZE_BITS;
    return (HeapBlock){entry.tally ? address : 0,
                       entry.size & (((uint64_t)1 << BLOCK_SIZE_BITS) - 1),
                       traits & ((1 << LAYOUT_BITS) - 1),
                       {traits >> LAYOUT_BITS, books_unpack_tally(entry.tally)}};
}

LedgerRow books_pack(HeapBlock block)
{
    return ledger_row(block.address, entry_of(block));
}

HeapBlock books_unpack(LedgerRow row)
{
    return block_of(ledger_row_address(row), ledger_row_entry(row));
}

bool books_insert(HeapBlock block)
{
    LedgerEntry entry = entry_of(block);
    books_open();
    LedgerEntry displaced = ledger_insert(&books, block.address, entry);
    /* Its twin may have been freed behind our back. */
    bool is_in = displaced.tally != entry.tally || ledger_find(&books, block.address).tally;
    books_close();
    return is_in;
}

HeapBlock books_remove(uintptr_t address)
{
    books_open();
    LedgerEntry entry = ledger_remove(&books, address);
    books_close();
    return block_of(address, entry);
}

HeapBlock books_find(uintptr_t address)
{
    books_open();
    LedgerEntry entry = ledger_find(&books, address);
    books_close();
    return block_of(address, entry);
}

HeapBlock books_search(uintptr_t address)
{
    books_open();
    ledger_lock_all(&books);
    LedgerCursor cursor = {0};
    LedgerRow row;
    do
        row = ledger_next(&books, &cursor);
    while (row.key && !padding_surrounds(books_unpack(row), address));
    ledger_unlock_all(&books);
    books_close();
    return books_unpack(row);
}
