/*
 * Collective steps along a binomial tree with rank 0 at its root. Whatever fails on one rank, every
 * message is still sent and received.
 */
#pragma once

#include "regions/peers.h"
#include "regions/table.h"

#pragma GCC visibility push(hidden)

/* Text that is made in memory. */
typedef struct {
    FILE *file; /* NULL without memory, and once it is closed */
    char *bytes;
    size_t size;
} Parcel;

void parcel_open(Parcel *parcel);
/* Closes and frees it. */
void parcel_send(Parcel *parcel, const Peers *peers, int to);
/* The caller frees `bytes`, which is NULL without memory. */
Parcel parcel_receive(const Peers *peers, int from);

/* Leaves all ranks' rows in rank 0's table. Any table may be NULL. */
void exchange_gather(const Peers *peers, assay_table *table);
/* Takes over `table`, and gives rank 0's. */
assay_table *exchange_scatter(const Peers *peers, assay_table *table);

/* The lowest of all ranks' values. */
int64_t exchange_least(const Peers *peers, int64_t value);

/* What to add to this rank's monotonic clock to get rank 0's. */
int64_t exchange_clock_offset(const Peers *peers);

#pragma GCC visibility pop
