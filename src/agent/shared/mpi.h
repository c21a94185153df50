/*
 * What a segment holds of MPI, besides tallies. Times are ticks of SharedMpi.clock. Requests,
 * communicators and parts are used again, so the collector may meet one that is half changed.
 */
#pragma once

#include "agent/shared/mpi_calls.h"
#include "agent/shared/segment.h"

/* Plus an MpiCallId: the leaf that names a call. */
#define FRAME_MPI_CALL 1024
_Static_assert(FRAME_MPI_CALL + MPI_CALL_COUNT <= FRAME_LEAST_ADDRESS, "they are markers");

#define NO_PEER (-1)
#define NO_TAG (-1)
#define NO_SIZE UINT64_MAX

/* The first four are those of MpiState.Operation in recording.proto. */
typedef enum {
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_COLLECTIVE,
    OPERATION_OTHER,
    OPERATION_NONE, /* with MPI_PROC_NULL */
} OperationKind;

typedef struct {
    uint64_t communicator; /* its id, or 0 */
    uint64_t bytes;
    uint64_t number; /* on its communicator, or in its channel */
    int32_t peer, tag;
    uint16_t call, kind;
} SharedOperation;

typedef struct {
    Ref older;
    _Atomic uint32_t is_pending;
    SharedOperation operation;
} SharedRequest;

#define COMMUNICATOR_NAME_SIZE 64

/* Or a window, or a file. */
typedef struct {
    Ref older;
    uint32_t members;
    _Atomic uint64_t id; /* 0 while the record changes, and if its members do not agree on one */
    uint64_t collectives;
    uint8_t is_inter, is_freed;
    char name[COMMUNICATOR_NAME_SIZE];
} SharedCommunicator;

#define MOST_AWAITED 64

/* What a thread's latest call needs. */
typedef struct {
    Ref tally;
    uint8_t is_poll, needs_only_one, is_partial;
    uint8_t operation_count;
    uint32_t request_count;
    uint64_t polled_since;
    SharedOperation operations[2];
    Ref requests[MOST_AWAITED];
} SharedNeeds;

/*
 * A receive's labels are known only when it returns. The collector leaves such a call alone for
 * this long. After that its time goes to the tally with which it began, and the agent does
 * likewise.
 */
#define UNSETTLED_MS 1000

typedef struct {
    Ref older;
    Ref thread;
    _Atomic uint64_t entered; /* 0 outside a call. It is cleared before the tally gets the time */
    _Atomic Ref tally;
    _Atomic uint8_t is_unsettled;
    _Atomic uint64_t polled;  /* when its latest call returned, if that tested in vain; else 0 */
    _Atomic uint32_t version; /* of `needs`; odd while they change */
    SharedNeeds needs;
} SharedCaller;

/* One more than the kinds of MpiParts.Part in recording.proto. */
typedef enum {
    PART_NONE,
    PART_SEND,
    PART_RECEIVE,
    PART_ALL,
    PART_FROM_ROOT,
    PART_TO_ROOT,
} PartKind;

#define MOST_DOINGS 8

typedef struct {
    uint64_t key, bytes;
    uint64_t gap, period; /* its chance was the first over the second */
    uint64_t since, posted, from, to;
    Ref posting_thread, tally; /* the second is 0 if its completion was not seen */
    uint32_t members, operations;
    uint8_t kind, is_root, doing_count;
    Ref doings[MOST_DOINGS]; /* stacks, spread evenly from `since` to `posted`; 0: blocked */
} SharedPart;

#define PART_RING_SIZE 1024

typedef struct {
    SharedClock clock;
    _Atomic uint64_t init_end, finalize_start; /* the first is set after the next four */
    int32_t rank, size;                        /* the size is 0 if the ABI is not known */
    uint32_t is_thread_multiple;
    Ref library, launch; /* texts */
    _Atomic uint32_t has_untracked_requests;
    _Atomic Ref callers, requests, communicators; /* the newest of each */
    _Atomic Ref parts;                            /* a ring */
    _Atomic uint64_t part_count;
} SharedMpi;
