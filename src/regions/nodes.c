/* Adds nodes to a strand. */
#include "regions/strand.h"
#include <stdlib.h>
#include <string.h>

#define MOST_NODES 65536
#define DEEPEST 64

Node *node_outer(const Node *node)
{
    return node->parent->shared ? node->parent : node->parent->origin;
}

static void insert(Node **slots, uint32_t mask, Node *node)
{
    uint32_t slot = first_slot(node->parent, node->key);
    while (slots[slot & mask])
        slot++;
    slots[slot & mask] = node;
}

/* A table that is mostly empty keeps nearly every search to one probe. */
static bool make_room(Strand *strand)
{
    if (strand->slot_count < strand->mask / 8)
        return true;
    uint32_t mask = 2 * strand->mask + 1;
    Node **slots = strand->slot_count < MOST_NODES ? calloc((size_t)mask + 1, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (uint32_t slot = 0; slot <= strand->mask; slot++)
        if (strand->slots[slot])
            insert(slots, mask, strand->slots[slot]);
    free(strand->slots);
    strand->slots = slots;
    strand->mask = mask;
    return true;
}

static bool give_timer(Strand *strand, Node *node)
{
    size_t length = strlen(node->name->text);
    SharedTimer *shared = life_allocate(sizeof *shared + length, &node->context);
    if (!shared)
        return false;
    shared->parent = node->parent->context;
    shared->thread = strand->agent_thread;
    shared->kind = node->kind;
    shared->name_length = length;
    memcpy(shared->name, node->name->text, length);
    life_publish(LIST_TIMERS, node->context);

    node->shared = shared;
    node->strand = strand;
    node->index = strand->node_count++;
    node->older = strand->newest;
    strand->newest = node;
    return true;
}

bool strand_renew(Strand *strand, Node *node)
{
    if (node->birth == life.birth || !node->parent)
        return true;
    if (!strand_renew(strand, node->origin ? node->origin : node->parent))
        return false;
    if (node->origin)
        node->context = node->origin->context;
    else if (!give_timer(strand, node))
        return false;
    if (node->kind == TIMER_FREE && node->extra) {
        node->shared->calls = 1;
        node->shared->ticks = -(int64_t)life.began.ticks;
    }
    node->birth = life.birth;
    return true;
}

static Node *add(Strand *strand, Node model)
{
    Node *node =
        model.depth <= DEEPEST && make_room(strand) ? life_allocate(sizeof *node, NULL) : NULL;
    if (!node)
        return NULL;
    memcpy(node, &model, sizeof *node);
    node->place = &strand->unused_place;

    node->seed = text_hash((const char *)&node, sizeof node) >> 32;
    if (!strand_renew(strand, node))
        return NULL;
    insert(strand->slots, strand->mask, node);
    strand->slot_count++;
    return node;
}

Node *strand_child(Strand *strand, Node *parent, Name *name, TimerKind kind)
{
    const void *key = (const char *)name + kind;
    Node *node = strand_find(strand, parent, key);
    if (!node)
        node = add(strand, (Node){.parent = parent,
                                  .key = key,
                                  .name = name,
                                  .kind = kind,
                                  .depth = parent->depth + 1});
    static _Atomic bool was_said;
    if (!node && !atomic_exchange(&was_said, true))
        warn("'%s' and others count as part of the region around them: regions nest at most 64 "
             "deep, and a thread has at most 65536",
             name->text);
    return node;
}

Node *strand_anchor(Strand *strand, Node *origin)
{
    Node *node = strand_find(strand, strand->root, origin);
    return node ? node
                : add(strand, (Node){.parent = strand->root,
                                     .key = origin,
                                     .frame = UINTPTR_MAX,
                                     .origin = origin,
                                     .depth = origin->depth});
}
