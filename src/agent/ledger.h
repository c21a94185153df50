/*
 * Every live block, for --heap exact: private hash tables, 20 to 30 bytes a block. Each of many
 * shards has a lock, held for a few instructions. It cannot be stranded, as callers are marked busy
 * against their own signal handlers and a fork wipes it.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/segment.h"

#define LEDGER_SHARD_BITS 8

typedef struct {
    _Alignas(64) _Atomic bool locked;
    uint32_t count, capacity;
    struct LedgerRow *rows;
} LedgerShard;

typedef struct {
    uint64_t size;
    Ref tally; /* 0: no block */
} LedgerEntry;

/* Returns the entry that it replaces, or `entry` itself if there is no room. Keeps errno. */
LedgerEntry ledger_insert(uintptr_t address, LedgerEntry entry);

LedgerEntry ledger_remove(uintptr_t address);
