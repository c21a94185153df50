/* The table of calls, and a call that is under way. */
#pragma once

#include "agent/mpi/state.h"

#pragma GCC visibility push(hidden)

/* Those of MPI_Rget_accumulate. */
#define MOST_ARGUMENTS 13

typedef enum {
    FAMILY_PLAIN, /* has no peer and no data */
    FAMILY_INIT,
    FAMILY_FINALIZE,
    FAMILY_MESSAGE,
    FAMILY_MATCHED, /* receives what a probe has matched */
    FAMILY_COLLECTIVE,
    FAMILY_ACCESS, /* moves data, and matches nothing that we number: windows, files, partitions */
    FAMILY_START,
    FAMILY_WAIT,
    FAMILY_DROP,      /* cancels or frees a request */
    FAMILY_UNCOUNTED, /* hooked only to learn of a handle */
} Family;

/* For whom the data has a block. */
enum {
    FOR_ONE,
    FOR_PEERS,
    FOR_GROUP, /* its own, on an inter-communicator too */
    FOR_NEIGHBOURS,
};

enum {
    LISTS_NOTHING,
    LISTS_RECEIVED, /* `other_count` is an array */
    LISTS_COUNTS,   /* `count` is one, and with MPI_IN_PLACE `other_count` */
    LISTS_TYPES,    /* so are the types */
};

/* What tells a new communicator from the others that its parent's members make in that call. */
enum {
    NAMED_BY_NOTHING, /* its members cannot agree on an id */
    NAMED_BY_PARENT,  /* it has the parent's members in the same order */
    NAMED_BY_TAG,     /* or it is the only one */
    NAMED_BY_LEADER,
    NAMED_BY_MEMBERS, /* they share no parent */
};

typedef struct {
    char name[32]; /* without "MPI_" */
    uint8_t family;

    /* Positions of arguments, from 1; 0 if there is none. */
    uint8_t comm;                    /* or the window, or the file */
    uint8_t count, type;             /* of the data that is sent; for a Wait, of requests */
    uint8_t other_count, other_type; /* of the data that is received */
    uint8_t peer, tag;               /* the destination, target or root; a split's colour */
    uint8_t source;                  /* its tag comes next */
    uint8_t partitions, op, request, status;
    uint8_t flag, index, done; /* results: whether any completed, which, and how many */
    uint8_t made;              /* where a new handle goes; for an Mrecv, that of the message */

    uint8_t object, product; /* the ObjectKind of `comm` and of `made` */
    uint8_t flow;            /* a collective's PartKind */
    uint8_t blocks, lists, naming;
    bool is_persistent, only_looks, fetches, frees;
} CallType;

extern const CallType call_types[MPI_CALL_COUNT];

/* A hook's number is HOOKS_PER_CALL times its call's, plus these. */
enum {
    HOOK_IS_PMPI = 1,
    HOOK_IS_LARGE = 2,
    HOOKS_PER_CALL = 4,
};

typedef struct {
    int32_t peer;
    uint64_t size;
} CallLabels;

#define NO_LABELS ((CallLabels){NO_PEER, NO_SIZE})

struct Call {
    const CallType *type;
    MpiCallId id;
    bool is_large; /* its counts have 64 bits */
    Word *words;   /* its arguments */
    Caller *caller;
    Ref place; /* the tally of the caller's stack */
    uint64_t entered, left;
    bool has_failed, was_in_vain;

    CallLabels labels, first_labels;
    bool is_unsettled; /* the labels may change once it has returned */
    Ref first_tally;
    Ref timed; /* the tally that got its time; 0 until it is counted */

    /* What it needs before it returns. */
    uint8_t operation_count;
    bool is_partial;
    Exchange exchanges[2];

    Communicator *comm; /* NULL if it is not known */
    uint32_t comm_life;
    Request *request;
    Word status[LONGEST_STATUS / sizeof(Word)]; /* in the place of one that is ignored */
};

static inline int call_int(const Call *call, unsigned position)
{
    return (int)call->words[position - 1];
}

static inline void *call_pointer(const Call *call, unsigned position)
{
    return (void *)call->words[position - 1];
}

/* A narrow handle comes with garbage above it. */
static inline Handle call_handle(const Call *call, unsigned position)
{
    return call->words[position - 1] & abi.handle_mask;
}

/*
 * Each family has a function that runs before the call, and one after it. Until the call has
 * succeeded, its arguments may be wrong, and they must not ask MPI about them.
 */
void message_before(Call *call);
void message_after(Call *call);
void matched_before(Call *call);
void matched_after(Call *call);
void collective_before(Call *call);
void collective_after(Call *call);
void finalize_before(Call *call);
void access_before(Call *call);
void access_after(Call *call);
void start_after(Call *call);
void wait_before(Call *call);
void wait_after(Call *call);
void drop_before(Call *call);
void drop_after(Call *call);

/* Learns a receive's peer, tag and size. It draws for one that had a wildcard. */
void message_read_status(Caller *caller, Exchange *receive, const void *status, bool only_looks);

/* Lets go of the requests of a Wait that will not return. */
void wait_abandon(Caller *caller);

/* amounts.c: the bytes of a call's data. NO_SIZE if it takes asking, and the call may yet fail. */
uint64_t amount_of(const Call *call, unsigned count, unsigned type, bool may_ask);
uint64_t amount_contributed(const Call *call, bool may_ask);

/* For a call that has succeeded, and has the field `made`. `parent` is NULL or its collective. */
void communicators_add_made(const Call *call, const Exchange *parent);

/* hooks.c. Each hook leads here, with MOST_ARGUMENTS words and the address that it returns to. */
int hooks_run(unsigned hook, Word *words, uintptr_t caller);
/* Ends the thread's call, which a jump or an exception is leaving. */
void hooks_abandon(void);
/* What each hook stands in front of. */
extern void *hooks_next[MPI_CALL_COUNT * HOOKS_PER_CALL];

/* x86_64.c */
void *hook_address(unsigned hook);
/* These call it with MOST_ARGUMENTS words. An exception through the second ends the open call. */
int hook_call(void *function, const Word *words);
int hook_call_guarded(void *function, const Word *words);

#pragma GCC visibility pop
