/*
 * Finds the region under which an OpenMP worker's belong, with the runtime's public calls alone.
 * These do not say which thread opened a team, so where several could have, we do not guess.
 */
#include "regions/strand.h"

__attribute__((weak, visibility("default"))) int omp_get_level(void);
__attribute__((weak, visibility("default"))) int omp_get_ancestor_thread_num(int level);

static const _Atomic uintptr_t constant;

void strand_meet_openmp(Strand *strand)
{
    int level = omp_get_level && omp_get_ancestor_thread_num ? omp_get_level() : 0;
    strand->is_worker = false;
    for (; level > 0; level--)
        strand->is_worker |= omp_get_ancestor_thread_num(level) > 0;
    strand->leader = NULL;
    strand->openmp_level = strand->is_worker ? NULL : omp_get_level;
    strand->watched = &constant;
    strand->expected = strand->is_worker;
    if (!strand->is_worker)
        life.leaders++;
}

/* The only other thread that is in a region, or has been seen in a team of its own. */
static Strand *find_leader(void)
{
    Strand *found = NULL;
    for (Strand *strand = life.strands; strand; strand = strand->older) {
        if (strand->is_worker || strand->has_ended ||
            !(strand->latest_in_team || strand->serial != (uintptr_t)strand->root))
            continue;
        if (found)
            return NULL;
        found = strand;
    }
    return found;
}

void strand_follow_leader(Strand *strand)
{
    if (!strand->is_worker || strand->current->shared)
        return;
    strand->expected = life.leaders;
    if (!strand->leader) {
        pthread_mutex_lock(&life.lock);
        strand->leader = find_leader();
        pthread_mutex_unlock(&life.lock);
    }
    strand->watched = strand->leader ? &strand->leader->serial : &life.leaders;
    if (strand->leader)
        strand->expected = strand->leader->serial;
    Node *origin = strand->leader ? (Node *)strand->expected : NULL;
    Node *anchor = origin && origin->shared ? strand_anchor(strand, origin) : NULL;
    strand->current = anchor ? anchor : strand->root;
}
