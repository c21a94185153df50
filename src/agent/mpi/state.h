/*
 * What the hooks of MPI know. All of it is for a thread that is marked busy, and none of it is safe
 * in a signal handler. MPI is never asked while the lock is held: a callback might need both locks.
 */
#pragma once

#include "agent/core/arena.h"
#include "agent/core/history.h"
#include "agent/shared/mpi.h"
#include "regions/ticks.h"

#pragma GCC visibility push(hidden)

typedef uintptr_t Word;
typedef uintptr_t Handle;
typedef struct Call Call;

#define LONGEST_STATUS 32

/* The constants of the program's MPI. */
typedef struct {
    Word handle_mask; /* 0 if the ABI is not known */
    uint8_t handle_size, status_size;
    uint8_t source_at; /* in a status; the tag comes next */
    int any_source, any_tag, proc_null, root, thread_multiple, cartesian, graph;
    Word status_ignore, in_place;
    Handle world, self, comm_null, request_null, no_op, byte;
} Abi;

extern Abi abi;

typedef enum {
    OBJECT_COMMUNICATOR,
    OBJECT_WINDOW,
    OBJECT_FILE,
} ObjectKind;

/* It lies in the segment, as a Request does. */
typedef struct Communicator {
    SharedCommunicator shared;
    struct Communicator *chain;
    Handle handle;
    ObjectKind kind;
    uint32_t life;   /* rises when it is freed */
    uint32_t serial; /* no other has had it */
    int rank, size, peers;
    /* Requests for any source. They may outlive it, and then need its peers' group. */
    uint32_t wildcards;
    Handle kept_group;
    int neighbours; /* that it sends to; -1 until it is needed */
    uint64_t missing_neighbours;
    bool is_like_world;       /* its ranks are the world's */
    bool is_unnumbered;       /* we have lost count of its messages */
    bool gets_no_new_channel; /* since one was refused */
    uint64_t last_collective; /* when that was begun or completed */
} Communicator;

/* The messages of one direction, communicator, peer and class of tags. */
typedef struct {
    uint64_t key; /* 0: free */
    uint64_t last;
    const Communicator *owner;
    uint32_t count;
    uint16_t owner_life;
    bool was_probed; /* its next message has its part already */
} Channel;

/* One rank's side of a message or a collective, from its posting to its completion. */
typedef struct {
    SharedOperation operation;
    Communicator *comm; /* or NULL */
    uint32_t comm_life;
    bool has_wildcard;

    /* For parts.c. */
    uint8_t part; /* a PartKind; PART_NONE unless it has drawn */
    bool is_root;
    uint32_t draw, members;
    Ref thread;
    Channel *channel;
    uint64_t previous, since, posted;
} Exchange;

typedef struct Request {
    SharedRequest shared;
    struct Request *chain;
    Ref ref;
    uint64_t key;
    const void *address; /* to which its handle was written */
    bool is_from_any;    /* it counts among its communicator's wildcards */
    bool is_twin, is_persistent, is_active, is_held, is_cancelled, hands_over;
    int32_t peer; /* for labels */
    Exchange exchange;
} Request;

typedef struct {
    uint64_t key;
    int32_t peer;
    Ref tally;
} KnownTally;

#define TALLY_CACHE_BITS 10
#define PEER_SLOTS 256

/* A thread that calls MPI. */
typedef struct Caller {
    struct MpiState *owner;
    Ref record;
    bool is_alone; /* in using that record */
    SharedCaller *shared;
    int *error;       /* its errno */
    const Call *open; /* its outermost call; only compared, since a jump may have left it */
    uint64_t poll_signature;
    uint64_t last_received; /* bytes */

    /* A Wait's requests by their place in its array, or NULL; then room for as many statuses. */
    Request **held;
    size_t held_count, held_room;

    uint64_t completed[PEER_SLOTS]; /* when its last operation with such a peer was */
    KnownTally tallies[1 << TALLY_CACHE_BITS];
    History history;
} Caller;

/* A cache that threads share. An entry that two have torn matches no key. */
typedef struct {
    _Atomic uint64_t check, value;
} CacheEntry;

static inline bool cache_get(const CacheEntry *entry, uint64_t key, uint64_t *value)
{
    *value = atomic_load_explicit(&entry->value, memory_order_relaxed);
    return (atomic_load_explicit(&entry->check, memory_order_relaxed) ^ *value) == key;
}

static inline void cache_put(CacheEntry *entry, uint64_t key, uint64_t value)
{
    atomic_store_explicit(&entry->value, value, memory_order_relaxed);
    atomic_store_explicit(&entry->check, key ^ value, memory_order_relaxed);
}

#define TYPE_CACHE_BITS 10
#define RANK_CACHE_BITS 14
#define COMMUNICATOR_BUCKET_BITS 10
#define REQUEST_BUCKET_BITS 13
#define CHANNEL_BITS 15

/* Of one image. Most pages of its tables are never touched. */
typedef struct MpiState {
    SharedMpi *shared;
    bool is_counter;
    bool is_decoding; /* between Init and Finalize, with a known ABI */
    bool needs_lock;
    _Atomic bool lock;
    uint64_t ticks_per_ms, longest_unsettled, began;
    Communicator *world, *spare_communicators;
    uint32_t serials;
    Request *spare_requests;
    uint32_t transient_requests, twins;

    /* parts.c */
    uint64_t thrift, epoch_end;
    uint32_t pressure, kept;

    CacheEntry types[1 << TYPE_CACHE_BITS], ranks[1 << RANK_CACHE_BITS];
    Communicator *communicators[1 << COMMUNICATOR_BUCKET_BITS];
    Request *requests[1 << REQUEST_BUCKET_BITS];
    Channel channels[1 << CHANNEL_BITS];
} MpiState;

/* It is this_image->mpi, for those who know that there is one. */
extern MpiState *mpi;

static inline uint64_t mpi_now(void)
{
    return mpi->is_counter ? READ_COUNTER() : monotonic_ns();
}

static inline void mpi_lock(void)
{
    if (mpi->needs_lock)
        system_lock(&mpi->lock);
}

static inline void mpi_unlock(void)
{
    system_unlock(&mpi->lock);
}

static inline uint64_t mix(uint64_t first, uint64_t second)
{
    uint64_t value = (first + second * 0x9e3779b97f4a7c15u + 1) * 0xbf58476d1ce4e5b9u;
    value = (value ^ value >> 32) * 0x94d049bb133111ebu;
    return value ^ value >> 29;
}

/* state.c */

/* The calling thread's, made if need be, as `mpi` is. NULL if its calls cannot be counted. */
Caller *state_meet_caller(void);
/* Learns the ABI and the world, if MPI has been initialised and that is not yet done. */
void state_start_world(void);

/* library.c: questions to MPI. Handles must be valid. */

/* Its PMPI_Init, by which it is found. */
extern void *library_anchor;

/* Whether MPI is initialised, and not finalised. */
bool library_is_running(void);
/* Fills in `abi`, and what the segment says of the world. */
void library_identify(SharedMpi *shared);

static inline Handle handle_at(const void *array, size_t index)
{
    return abi.handle_size == sizeof(uint32_t) ? ((const uint32_t *)array)[index]
                                               : ((const Handle *)array)[index];
}

uint64_t library_ask_type_size(Handle type);
void library_forget_type(Handle type);

/* Without `may_ask` the handle may be wrong, and the result NO_SIZE. */
static inline uint64_t library_type_size(Handle type, bool may_ask)
{
    uint64_t size;
    if (cache_get(&mpi->types[bucket_of(type, TYPE_CACHE_BITS)], ~type, &size))
        return size;
    return may_ask ? library_ask_type_size(type) : NO_SIZE;
}

uint64_t library_received_bytes(const void *status);
bool library_was_cancelled(const void *status);
/* Fills in the rank, the sizes and `is_inter`. */
void library_measure(Communicator *comm);
void library_count_neighbours(Communicator *comm);
void library_keep_group(Communicator *comm);
void library_free_group(Handle group);
/* NO_PEER for one outside our world. */
int32_t library_world_rank(const Communicator *comm, int rank, bool is_remote);

/* communicators.c */

void communicators_start(void);
Communicator *communicators_search(ObjectKind kind, Handle handle);

/* NULL if it is not known, and so perhaps not valid. */
static inline Communicator *communicators_find(ObjectKind kind, Handle handle)
{
    return handle == abi.world && kind == OBJECT_COMMUNICATOR ? mpi->world
                                                              : communicators_search(kind, handle);
}

/* For a valid handle whose making was not seen. NULL if there is no room. */
Communicator *communicators_adopt(ObjectKind kind, Handle handle);
void communicators_forget(Communicator *comm, uint32_t life);
/* Takes one off its wildcards. */
void communicators_release(Communicator *comm);
void communicators_name(Communicator *comm, const char *prefix, const char *name);
int32_t communicators_translate(const Communicator *comm, int rank);

/* The world rank of any number that the program gives as a peer, or NO_PEER. */
static inline int32_t communicators_peer(const Communicator *comm, int rank)
{
    if (!comm || rank < 0 || rank >= comm->peers)
        return NO_PEER;
    return comm->is_like_world ? rank : communicators_translate(comm, rank);
}

/* NULL if it has been freed since. */
static inline Communicator *exchange_communicator(const Exchange *exchange)
{
    return exchange->comm && exchange->comm->life == exchange->comm_life ? exchange->comm : NULL;
}

/* With no peer, tag or size. */
static inline void exchange_begin(Exchange *exchange, OperationKind kind, MpiCallId call,
                                  Communicator *comm)
{
    uint64_t id = comm ? atomic_load_explicit(&comm->shared.id, memory_order_relaxed) : 0;
    exchange->operation = (SharedOperation){id, NO_SIZE, 0, NO_PEER, NO_TAG, call, kind};
    exchange->comm = comm;
    exchange->comm_life = comm ? comm->life : 0;
    exchange->has_wildcard = exchange->is_root = false;
    exchange->part = PART_NONE;
    exchange->channel = NULL;
}

/* channels.c: the numbers of messages. */

/* That of a send or a receive whose peer and tag are known; NULL if it has none. Hold the lock. */
Channel *channels_find(Communicator *comm, const SharedOperation *operation);
/* How often this was asked with the same key, from 1; or 0 if there is no room. */
uint32_t channels_count_repeat(uint64_t key);

/* parts.c: the sample of this rank's parts in operations. */

void parts_start(void);
/* Numbers a message and draws for it. A probe that `only_looks` leaves the number to its receive.
 */
void parts_draw_message(const Caller *caller, Exchange *exchange, bool only_looks);
void parts_draw_collective(const Caller *caller, Exchange *exchange, PartKind kind);
/* For one that goes on after its call has returned. */
void parts_post(Exchange *exchange, const Call *call);
/* Gives back the number of a message that was cancelled. */
void parts_withdraw(Exchange *exchange);
/* For a blocking call: if it returns before this time, its part is not kept. */
uint64_t parts_earliest_win(const Exchange *exchange);
/* Keeps the part if it has won. `call` has been counted; it is NULL if no completion is seen. */
void parts_complete(Caller *caller, Exchange *exchange, const Call *call, uint32_t operations);

/* requests.c: the requests that the program has, and the messages that a probe has matched. */

/* Lists the handle at `address`. `peer` and `hands_over` are for the labels of later calls. */
void requests_add(const Call *call, const void *address, const Exchange *exchange, int32_t peer,
                  bool hands_over);
/* Held, a request is not found again, so another thread may get its handle anew. Hold the lock. */
Request *requests_hold(const void *address);
void requests_activate(Request *request);
/* These end the hold. The first keeps a persistent one. */
void requests_complete(Request *request);
void requests_remove(Request *request);

#pragma GCC visibility pop
