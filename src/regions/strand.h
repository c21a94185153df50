/* One thread's tree of timers. Only that thread changes it; any thread may read its nodes. */
#pragma once

#include "regions/life.h"
#include "regions/names.h"

#pragma GCC visibility push(hidden)

#define NO_SCOPE 1

typedef struct Node {
    /* All that entering and leaving use lies in the first cache line. */
    struct Node *parent;
    const void *key;     /* its name, plus its kind; for an anchor, its origin */
    SharedTimer *shared; /* NULL for a root or an anchor */
    /* Of the function with the innermost open scope; plus NO_SCOPE if that is one around this. */
    uintptr_t frame;
    uint32_t context;
    /* Open entries beyond the first: of a recursion, or `untimed` ones. A free timer's starts. */
    _Atomic uint32_t extra;

    _Atomic uintptr_t *place; /* where in its strand it is noted while it is open */
    uintptr_t return_address; /* of that function, which tells it from a later one in its place */
    uint32_t seed;            /* random bits for the slots of its children */

    uint32_t untimed;        /* open regions inside it for which there was no room */
    _Atomic uint32_t holder; /* of a free timer: the birth of the process that is changing it */
    Name *name;
    TimerKind kind;
    /* A worker's regions hang under an anchor, which stands for this node of another thread. */
    struct Node *origin;
    struct Node *older;
    struct Strand *strand;
    uint32_t index, depth, birth;
} Node;

typedef struct Strand {
    Node *current;
    Node **slots; /* open addressing, by parent and key */
    uint32_t mask;
    uint32_t *context;         /* the agent's, or `unused_context` */
    int (*openmp_level)(void); /* NULL unless this thread could open a team */
    /* While these agree, a worker's anchor is still the right one. */
    const _Atomic uintptr_t *watched;
    uintptr_t expected;

    Node *root, *_Atomic newest;
    uint32_t node_count, slot_count, birth, number, reuses, unused_context, agent_thread;
    uintptr_t stack_start, stack_size; /* 0 until a longjmp is suspected */
    bool is_worker, has_ended;
    _Atomic uintptr_t latest_in_team; /* not 0 once it has been seen in a team that it opened */
    _Atomic uintptr_t unused_place;
    struct Strand *leader, *older;
    SharedRing *_Atomic ring;

    /* Its innermost open region outside any team, or its root: a Node. Workers read it all the
     * time. */
    _Alignas(CACHE_LINE) _Atomic uintptr_t serial;
} Strand;

extern __thread Strand *this_strand;

/* The calling thread's, fit for use; or NULL without memory. */
Strand *strand_get(void);

/* In a fork: makes the thread's next call take the slow path. */
void strand_set_aside(void);

static inline uint32_t first_slot(const Node *parent, const void *key)
{
    return parent->seed + (uint32_t)((uintptr_t)key >> 4);
}

static inline Node *strand_find(const Strand *strand, const Node *parent, const void *key)
{
    for (uint32_t slot = first_slot(parent, key);; slot++) {
        Node *node = strand->slots[slot & strand->mask];
        if (LIKELY(!node || (node->parent == parent && node->key == key)))
            return node;
    }
}

/* nodes.c. The first two find or add; NULL if there is no room. */
Node *strand_child(Strand *strand, Node *parent, Name *name, TimerKind kind);
Node *strand_anchor(Strand *strand, Node *origin);
/* Makes a node from before a fork this strand's, with no time and no calls. */
bool strand_renew(Strand *strand, Node *node);

/* The node before it on its path, on whichever thread; NULL at the top. */
Node *node_outer(const Node *node);

/* teams.c */
void strand_meet_openmp(Strand *strand);
/* For a worker outside all of its own regions: puts it under the region that opened its team. */
void strand_follow_leader(Strand *strand);

/* trace.c */
void strand_trace(Strand *strand, const Node *node, uint64_t start, uint64_t end);

/* regions.c: ends all its open regions. */
void strand_unwind(Strand *strand);

#pragma GCC visibility pop
