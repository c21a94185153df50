#include "regions/exchange.h"
#include "regions/ticks.h"
#include <stdlib.h>
#include <string.h>

/* A rank that has no memory for a parcel must still be able to receive it. */
#define PIECE 32768
#define ROUND_TRIPS 10

/* A rank's children are itself plus each power of two below its lowest bit. */
#define FOR_EACH_CHILD(child, peers) \
    for (int64_t step = 1, child;    \
         !((peers)->rank & step) && ((child) = (peers)->rank + step) < (peers)->size; step *= 2)

static int parent_of(const Peers *peers)
{
    return peers->rank & (peers->rank - 1);
}

void parcel_open(Parcel *parcel)
{
    *parcel = (Parcel){0};
    parcel->file = open_memstream(&parcel->bytes, &parcel->size);
}

void parcel_send(Parcel *parcel, const Peers *peers, int to)
{
    bool is_whole = parcel->file && !ferror(parcel->file);
    size_t size = parcel->file && fclose(parcel->file) == 0 && is_whole ? parcel->size : 0;
    peers->send(to, &size, sizeof size);
    for (size_t at = 0; at < size; at += PIECE)
        peers->send(to, parcel->bytes + at, size - at < PIECE ? size - at : PIECE);
    free(parcel->bytes);
    *parcel = (Parcel){0};
}

Parcel parcel_receive(const Peers *peers, int from)
{
    static char waste[PIECE];
    size_t size;
    peers->receive(from, &size, sizeof size);
    char *bytes = malloc(size + 1);
    for (size_t at = 0; at < size; at += PIECE)
        peers->receive(from, bytes ? bytes + at : waste, size - at < PIECE ? size - at : PIECE);
    return (Parcel){.bytes = bytes, .size = bytes ? size : 0};
}

static void send_table(const Peers *peers, int to, const assay_table *table)
{
    Parcel parcel;
    parcel_open(&parcel);
    if (parcel.file)
        table_encode(table, parcel.file);
    parcel_send(&parcel, peers, to);
}

static void receive_table(const Peers *peers, int from, assay_table *table)
{
    Parcel parcel = parcel_receive(peers, from);
    table_merge(table, parcel.bytes, parcel.size);
    free(parcel.bytes);
}

void exchange_gather(const Peers *peers, assay_table *table)
{
    FOR_EACH_CHILD(child, peers)
        receive_table(peers, (int)child, table);
    if (peers->rank)
        send_table(peers, parent_of(peers), table);
}

assay_table *exchange_scatter(const Peers *peers, assay_table *table)
{
    if (peers->rank) {
        assay_table_free(table);
        receive_table(peers, parent_of(peers), table = table_new());
    }
    FOR_EACH_CHILD(child, peers)
        send_table(peers, (int)child, table);
    return table;
}

int64_t exchange_least(const Peers *peers, int64_t value)
{
    FOR_EACH_CHILD(child, peers) {
        int64_t other;
        peers->receive((int)child, &other, sizeof other);
        value = other < value ? other : value;
    }
    if (peers->rank) {
        peers->send(parent_of(peers), &value, sizeof value);
        peers->receive(parent_of(peers), &value, sizeof value);
    }
    FOR_EACH_CHILD(child, peers)
        peers->send((int)child, &value, sizeof value);
    return value;
}

/* Each answer was given between our question and its arrival, which bounds the offset. */
static int64_t ask_parent(const Peers *peers)
{
    int64_t low = INT64_MIN, high = INT64_MAX, theirs = 0;
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        int64_t asked = (int64_t)monotonic_ns();
        peers->send(parent_of(peers), &asked, sizeof asked);
        peers->receive(parent_of(peers), &theirs, sizeof theirs);
        int64_t answered = (int64_t)monotonic_ns();
        low = theirs - answered > low ? theirs - answered : low;
        high = theirs - asked < high ? theirs - asked : high;
    }
    /* On one host it is exactly 0, however slow the trips. */
    return low <= 0 && 0 <= high ? 0 : low + (high - low) / 2;
}

int64_t exchange_clock_offset(const Peers *peers)
{
    int64_t offset = peers->rank ? ask_parent(peers) : 0, time;
    FOR_EACH_CHILD(child, peers) {
        for (int trip = 0; trip < ROUND_TRIPS; trip++) {
            peers->receive((int)child, &time, sizeof time);
            time = (int64_t)monotonic_ns() + offset;
            peers->send((int)child, &time, sizeof time);
        }
    }
    return offset;
}
