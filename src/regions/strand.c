#include "regions/strand.h"
#include <stdlib.h>

#define FIRST_SLOTS 64
/* After this many, a new thread carries on where one that has ended left off. */
#define MOST_STRANDS 1024

/* What it watches is never what it expects, which sends the first call down the slow path. */
static Node nowhere;
static Strand nobody = {.current = &nowhere, .watched = &nobody.serial, .expected = 1};
__thread Strand *this_strand = &nobody;
static __thread Strand *set_aside;
static pthread_key_t end_key;

void strand_set_aside(void)
{
    if (this_strand != &nobody)
        set_aside = this_strand;
    this_strand = &nobody;
}

static void end_thread(void *unused)
{
    (void)unused;
    Strand *strand = strand_get();
    if (!strand)
        return;
    strand_unwind(strand);
    this_strand = &nobody;
    pthread_mutex_lock(&life.lock);
    strand->has_ended = true;
    pthread_mutex_unlock(&life.lock);
}

static void make_end_key(void)
{
    pthread_key_create(&end_key, end_thread);
}

static void enlist(Strand *strand)
{
    pthread_mutex_lock(&life.lock);
    strand->birth = life.birth;
    strand->number = life.strand_count++;
    strand->older = life.strands;
    life.strands = strand;
    pthread_mutex_unlock(&life.lock);
}

static Strand *reuse_strand(void)
{
    pthread_mutex_lock(&life.lock);
    Strand *strand = NULL;
    for (Strand *other = life.strand_count < MOST_STRANDS ? NULL : life.strands; other;
         other = other->older)
        if (other->has_ended && (!strand || other->reuses < strand->reuses))
            strand = other;
    if (strand) {
        strand->has_ended = false;
        strand->reuses++;
        strand->current = strand->root;
    }
    pthread_mutex_unlock(&life.lock);
    return strand;
}

static Strand *new_strand(void)
{
    Strand *strand = life_allocate(sizeof *strand, NULL);
    Node *root = life_allocate(sizeof *root, NULL);
    if (!strand || !root || !(strand->slots = calloc(FIRST_SLOTS, sizeof *strand->slots)))
        return NULL;
    root->frame = UINTPTR_MAX;
    strand->mask = FIRST_SLOTS - 1;
    strand->current = strand->root = root;
    strand->serial = (uintptr_t)root;
    enlist(strand);
    return strand;
}

static void meet_thread(Strand *strand)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_end_key);
    pthread_setspecific(end_key, strand);
    strand->stack_size = 0;
    strand->context =
        life.agent ? life.agent->meet_thread(&strand->agent_thread) : &strand->unused_context;
    strand_meet_openmp(strand);
}

/* The child starts from nothing, but in the regions in which it was forked. */
static bool carry_over(Strand *strand)
{
    strand->newest = NULL;
    strand->node_count = 0;
    strand->ring = NULL;
    meet_thread(strand);
    for (uint32_t slot = 0; slot <= strand->mask; slot++)
        if (strand->slots[slot] && !strand_renew(strand, strand->slots[slot]))
            return false;
    for (Node *node = strand->current; node->shared; node = node->parent) {
        node->shared->calls = 1;
        node->shared->ticks = -(int64_t)life.began.ticks;
        node->shared->started = life.is_tracing ? life.began.ticks : 0;
    }
    *strand->context = strand->current->context;
    enlist(strand);
    return true;
}

Strand *strand_get(void)
{
    if (LIKELY(this_strand != &nobody && this_strand->birth == life.birth))
        return this_strand;
    strand_set_aside();
    life_begin();
    Strand *strand = set_aside;
    set_aside = NULL;
    if (!strand || !carry_over(strand)) {
        if (!(strand = reuse_strand()) && !(strand = new_strand()))
            return NULL;
        meet_thread(strand);
    }
    return this_strand = strand;
}
