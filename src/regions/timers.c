/* Free timers and spans. */
#include "regions/regions.h"
#include "regions/strand.h"
#include <errno.h>
#include <sched.h>

static Node *find_here(Strand *strand, const char *name, size_t length, TimerKind kind)
{
    strand_follow_leader(strand);
    return strand_child(strand, kind == TIMER_SPAN ? strand->root : strand->current,
                        name_of(name, length), kind);
}

assay_timer *timer_get(const char *name, size_t length)
{
    KEEP_ERRNO;
    Strand *strand = strand_get();
    return strand ? (assay_timer *)find_here(strand, name, length, TIMER_FREE) : NULL;
}

EXPORTED assay_timer *assay_timer_get(const char *name)
{
    return timer_get(name, length_of(name));
}

/* Threads may share a timer, and its two words must change together. */
static Strand *take(Node *node)
{
    Strand *strand = node ? strand_get() : NULL;
    if (!strand)
        return NULL;
    if (node->birth != life.birth) {
        pthread_mutex_lock(&life.lock);
        strand = strand_renew(strand, node) ? strand : NULL;
        pthread_mutex_unlock(&life.lock);
    }
    /* A holder that a fork left behind does not count. */
    while (strand && atomic_exchange(&node->holder, life.birth) == life.birth)
        sched_yield();
    return strand;
}

EXPORTED void assay_timer_start(assay_timer *timer)
{
    KEEP_ERRNO;
    Node *node = (Node *)timer;
    if (!take(node))
        return;
    node->shared->calls++;
    if (node->extra++ == 0) {
        uint64_t now = life_ticks();
        node->shared->ticks -= (int64_t)now;
        node->shared->started = life.is_tracing ? now : 0;
    }
    node->holder = 0;
}

EXPORTED void assay_timer_stop(assay_timer *timer)
{
    KEEP_ERRNO;
    Node *node = (Node *)timer;
    Strand *strand = take(node);
    if (!strand)
        return;
    bool was_running = node->extra > 0;
    uint64_t now = life_ticks(), started = 0;
    if (was_running && --node->extra == 0) {
        node->shared->ticks += (int64_t)now;
        started = atomic_exchange(&node->shared->started, 0);
    }
    node->holder = 0;
    if (!was_running)
        name_warn(node->name, "was stopped while it did not run");
    if (started)
        strand_trace(strand, node, started, now);
}

EXPORTED uint64_t assay_moment(void)
{
    KEEP_ERRNO;
    life_begin();
    return life_ticks();
}

EXPORTED void assay_span(const char *name, uint64_t since)
{
    KEEP_ERRNO;
    uint64_t now = assay_moment();
    Strand *strand = life.is_tracing && since && since <= now ? strand_get() : NULL;
    const Node *node = strand ? find_here(strand, name, length_of(name), TIMER_SPAN) : NULL;
    if (node)
        strand_trace(strand, node, since, now);
}
