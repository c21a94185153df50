/*
 * The live blocks. Unlike the rest of the agent's state they outlive a fork, since the child frees
 * what its parent allocated. A signal handler may use nothing of the checker's while the thread
 * that it interrupted has the books open.
 */
#pragma once

#include "agent/check/block.h"

#pragma GCC visibility push(hidden)

extern __thread unsigned books_are_open; /* how many times */

/* Around each use of a table that has a lock. */
static inline void books_open(void)
{
    books_are_open++;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void books_close(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    books_are_open--;
}

extern Ledger books;

/* False if there is no room. */
bool books_insert(HeapBlock block);

/* The address of the result is 0 if no block starts there. */
HeapBlock books_remove(uintptr_t address);
HeapBlock books_find(uintptr_t address);

/* The block that holds this address, or has it in a red zone. It looks at every block. */
HeapBlock books_search(uintptr_t address);

/* For tables that outlive a fork: the child reads its parent's tallies as 0. */
LedgerRow books_pack(HeapBlock block);
HeapBlock books_unpack(LedgerRow row);
uint32_t books_pack_tally(Ref tally);
Ref books_unpack_tally(uint32_t packed);

/* In a new child, whose parent's segment had this size. */
void books_disown(uint64_t segment_size);

static inline size_t books_row_size(LedgerRow row)
{
    return ledger_row_entry(row).size & (((uint64_t)1 << BLOCK_SIZE_BITS) - 1);
}

#pragma GCC visibility pop
